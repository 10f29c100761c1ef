# The instances differ only in their admin port, and have a data folder each.
admin:
  listen: 127.0.0.1:14591
  token: {env: NATRON_TOKEN}
bus:
  url: ["nats://127.0.0.1:14221", "nats://127.0.0.1:14222", "nats://127.0.0.1:14223"]
  token: {env: NATS_TOKEN}
