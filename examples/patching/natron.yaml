salt:
  config: /etc/salt/master
slack:
  token: {env: SLACK_BOT_TOKEN}
  channel: "#ops"
vars:
  lb: https://lb.example.test/api
  health: https://monitor.example.test/health
