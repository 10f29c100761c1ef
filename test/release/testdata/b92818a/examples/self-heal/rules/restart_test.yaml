tests:
  - name: restarts three times in an hour, then tells the owner once
    events:
      - tag: salt/beacon/web01/service/nginx
        data: {id: web01, service_name: nginx, nginx: {running: false}}
        times: 5
    runs:
      - rule: restart-service
        steps:
          - with: {fun: service.restart, tgt: web01, kwarg: {name: nginx}}
          - with: {text: Restarted nginx on web01}
      - rule: restart-service
      - rule: restart-service
      - {rule: restart-service, status: skipped, reason: throttle}
      - rule: tell-owner
        steps:
          - with: {channel: "#web"}
            contains: {text: needed 3 restarts in 1h}
      - {rule: restart-service, status: skipped, reason: throttle}

  - name: leaves a running service alone
    events:
      - tag: salt/beacon/web01/service/nginx
        data: {id: web01, service_name: nginx, nginx: {running: true}}
    runs: []
