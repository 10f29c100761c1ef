tests:
  - name: makes a test run each night, and reports it even if a minion is silent
    start: 2026-03-02T00:00:00Z
    results:
      check:
        - result: {ok: true, minions: {web01: {status: ok}}}
        - error: 1 of 2 minions did not finish
          result: {ok: false, minions: {web01: {status: changed, changed: [motd]}, web07: {status: silent}}}
    events:
      - advance: 2d
    runs:
      - rule: drift-report
        steps:
          - {id: check, with: {fun: state.apply, kwarg: {test: true}}}
          - contains: {text: ok on web01}
      - rule: drift-report
        steps:
          - check
          - contains: {text: silent on web07}

  - name: fails if the job cannot be sent
    start: 2026-03-02T00:00:00Z
    results:
      check: {error: the master does not answer}
    events:
      - advance: 1d
    runs:
      - {rule: drift-report, status: failed, reason: there is no report}
