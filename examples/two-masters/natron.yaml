# The instance beside each master. ./run fills in the parts between @ signs.
admin:
  listen: "@ADDRESS@:14593"
  token: {env: NATRON_TOKEN}
bus:
  url: nats://127.0.0.1:14224
  token: {env: NATS_TOKEN}
salt:
  config: master
  name: "@NAME@"
  masters: [ams1, ams2]
