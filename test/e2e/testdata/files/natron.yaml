salt:
  reactor: [reactor.conf, more.d]
  reactor_options:
    - {rule: "follow*", follow: true, throttle: {limit: 1, per: 1h}}
webhooks:
  endpoints:
    api: {scheme: none, salt_api: true}
    ci: {scheme: none, tag_prefix: salt/netapi/hook}
