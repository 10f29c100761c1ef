x-down: &down
  tag: napalm/syslog/eos/INTERFACE_DOWN/leaf1
  data: {yang_message: {interfaces: {interface: {Ethernet7: {}}}}}

tests:
  - name: reports a flapping port once in ten minutes
    events:
      - {<<: *down, times: 2}
      - advance: 10m
      - *down
    runs:
      - rule: interface-down
        steps:
          - with: {text: Ethernet7 is down on leaf1}
      - {rule: interface-down, status: skipped, reason: throttle}
      - rule: interface-down
