salt:
  config: /etc/salt/master
slack:
  token: {env: SLACK_BOT_TOKEN}
  channel: "#ops"
