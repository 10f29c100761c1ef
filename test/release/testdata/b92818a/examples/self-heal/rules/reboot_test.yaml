tests:
  - name: reboots one host at a time
    events:
      - {tag: host/reboot-required, data: {id: web01}}
      - {tag: host/reboot-required, data: {id: web02}}
      - {tag: host/reboot-required, data: {id: web03}}
      - advance: 2m
      - {tag: salt/minion/web01/start, data: {id: web01}}
    runs:
      - {rule: reboot, key: web01}
      - {rule: reboot, key: web02, status: waiting}
      - {rule: reboot, key: web03, status: queued}

  - name: tells the owner of a host that does not come back
    events:
      - {tag: host/reboot-required, data: {id: web01}}
      - advance: 15m
    runs:
      - rule: reboot
        status: failed
        steps:
          - announce
          - with: {fun: system.reboot, tgt: web01}
          - {id: back, status: failed}
          - with: {channel: "#web"}
