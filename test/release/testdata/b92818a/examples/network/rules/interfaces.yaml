rules:
  - name: interface-down
    on: napalm/syslog/*/INTERFACE_DOWN/*
    for_each: keys(payload.yang_message.interfaces.interface)
    key: ${{ parts[4] }} ${{ item }}
    # A flapping link is one notice.
    throttle: {limit: 1, per: 10m}
    steps:
      - slack:
          text: ${{ item }} is down on ${{ parts[4] }}
