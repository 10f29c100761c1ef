salt:
  config: /etc/salt/master
slack:
  token: {env: SLACK_BOT_TOKEN}
  channel: "#ops"
webhooks:
  listen: 127.0.0.1:4591
  endpoints:
    git: {scheme: github, secret: {env: GITHUB_WEBHOOK_SECRET}}
