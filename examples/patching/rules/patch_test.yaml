x-saturday: &saturday 2026-01-10T01:00:00Z
x-patch: &patch {run: patch, inputs: {group: webs, reboot: false}}
x-webs: &webs {minions: [web01, web02, web03]}
x-healthy: &healthy {result: {json: {errors: 0}}}

tests:
  - name: waits for Saturday
    events: [*patch]
    runs:
      - {rule: patch, status: queued, reason: closed until 2026-01-10T01:00:00Z}

  - name: stops at a host that fails, and goes on from there
    start: *saturday
    results:
      roll: *webs
      health: *healthy
      patch:
        - {for: web02, error: the disk is full}
        - {for: web02}
    events:
      - *patch
      - advance: 30m
      - retry: patch
      - advance: 30m
    runs:
      - rule: patch
        steps:
          - announce
          - parts: [{wave: 1}, {wave: 3}, {wave: 4}]
          - contains: {text: 3 succeeded}

  - name: stops if the site is unwell after the canary
    start: *saturday
    results:
      roll: *webs
      health: {result: {json: {errors: 40}}}
    events:
      - *patch
      - advance: 30m
    runs:
      - rule: patch
        status: failed
        steps:
          - announce
          - parts: [{item: web01}, {status: skipped}, {status: skipped}]
          - {id: alarm, contains: {text: between waves 1 and 2}}

  - name: leaves the rest for next week when the window closes
    start: 2026-01-10T03:45:00Z
    results: {roll: *webs, health: *healthy}
    events:
      - *patch
      - advance: 1d
    runs:
      - rule: patch
        status: waiting
        reason: closed until 2026-01-17T01:00:00Z
        steps:
          - announce
          - parts: [{item: web01}, {item: web02}, {status: queued}]

  - name: a host that does not come back stays drained
    events:
      - {call: patch-host, inputs: {host: web01}}
      - advance: 15m
    runs:
      - flow: patch-host
        status: failed
        steps: [drain, patch, reboot, {id: back, status: failed}]
