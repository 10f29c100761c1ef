tests:
  - name: says nothing of a quiet night, and reports a change
    start: 2026-03-02T00:00:00Z
    results:
      highstate:
        - result: {ok: true, minions: {web01: {status: ok}}}
        - result: {ok: true, minions: {web01: {status: changed, changed: [nginx]}}}
    events:
      - advance: 2d
    runs:
      - {rule: nightly-highstate, steps: [highstate]}
      - rule: nightly-highstate
        steps:
          - highstate
          - contains: {text: web01}
