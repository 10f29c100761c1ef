salt:
  config: /etc/salt/master
slack:
  token: {env: SLACK_BOT_TOKEN}
  channel: "#ops"
webhooks:
  listen: 127.0.0.1:4591
  endpoints:
    alerts: {scheme: bearer, secret: {env: ALERTS_TOKEN}}
vars:
  # The state that mends each alert. An alert cannot name a state itself.
  remedies:
    DiskFilling: free-disk
