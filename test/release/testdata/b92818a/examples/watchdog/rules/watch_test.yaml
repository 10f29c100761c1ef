tests:
  - name: names the hung and the silent minion, and ignores a ping
    results:
      job:
        error: 2 of 3 minions did not finish
        result:
          ok: false
          minions: {db01: {status: running}, web01: {status: ok}, web02: {status: silent}}
    events:
      - file: ../events.jsonl
    runs:
      - rule: watch-state-run
        steps:
          - with: {text: root is running state.apply on *}
          - with: {jid: "20260302091400123456", minions: [db01, web01, web02]}
          - with: {update: announce}
            contains: {text: web02}
