bus:
  listen: 127.0.0.1:4222
  token: {env: NATRON_BUS_TOKEN}
