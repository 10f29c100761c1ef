salt:
  config: /etc/salt/master
slack:
  token: {env: SLACK_BOT_TOKEN}
  channel: "#ops"
fleet:
  # The message in rules/gone.yaml names this time.
  lost_after: 10m
