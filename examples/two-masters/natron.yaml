# The instance beside ams1. That beside ams2 differs only in its address and its name.
admin:
  listen: 127.0.0.1:14593
  token: {env: NATRON_TOKEN}
bus:
  url: nats://127.0.0.1:14224
  token: {env: NATS_TOKEN}
salt:
  config: master
  name: ams1
  masters: [ams1, ams2]
