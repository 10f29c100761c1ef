salt:
  config: /etc/salt/master
slack:
  token: {env: SLACK_BOT_TOKEN}
  app_token: {env: SLACK_APP_TOKEN}
  channel: "#ops"
admin:
  # Each has their name on GitHub, which is how the rule knows who has pushed.
  users:
    ada: {role: operator, groups: [leads], slack: U01ADA}
    bob: {role: operator, groups: [leads], slack: U02BOB}
    eve: {role: operator, groups: [leads], slack: U03EVE}
webhooks:
  listen: 127.0.0.1:4591
  endpoints:
    git: {scheme: github, secret: {env: GITHUB_WEBHOOK_SECRET}}
