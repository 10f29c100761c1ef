salt:
  config: /etc/salt/master
slack:
  token: {env: SLACK_BOT_TOKEN}
  channel: "#ops"
reclass:
  inventory: reclass
  class_mapping: [reclass/classes/cluster/lab/mapping.yml]
