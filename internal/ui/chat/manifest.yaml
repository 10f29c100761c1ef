display_information:
  name: Natron
  description: Reports on Salt, and asks before it acts
features:
  bot_user:
    display_name: Natron
    always_online: false
  slash_commands:
    - command: /natron
      description: Start rules, and look at runs, minions and silences
      usage_hint: run | runs | minion | silence | help
      should_escape: false
oauth_config:
  scopes:
    bot:
      - chat:write
      - commands
settings:
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
