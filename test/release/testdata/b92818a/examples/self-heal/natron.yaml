salt:
  config: /etc/salt/master
slack:
  token: {env: SLACK_BOT_TOKEN}
  channel: "#ops"
vars:
  # Whom to tell about a host. Others go to the default channel.
  owners:
    web01: "#web"
