salt:
  config: /etc/salt/master
slack:
  token: {env: SLACK_BOT_TOKEN}
  channel: "#ops"
reclass:
  inventory: reclass
  class_mapping: [reclass/mapping.yml]
webhooks:
  listen: 127.0.0.1:4591
  endpoints:
    netbox: {scheme: netbox, secret: {env: NETBOX_WEBHOOK_SECRET}}
