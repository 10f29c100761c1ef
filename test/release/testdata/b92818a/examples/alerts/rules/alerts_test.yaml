x-disk-filling: &disk-filling
  tag: webhook/alerts
  source: webhook
  data:
    post:
      alerts:
        - {status: firing, labels: {alertname: DiskFilling, instance: "web01:9100"}}

tests:
  - name: mends each host whose alert is firing
    events:
      - file: ../events.jsonl
    runs:
      - rule: mend-alert
        key: web01
        steps:
          - announce
          - id: remedy
            with: {fun: state.apply, tgt: web01, kwarg: {mods: free-disk}}
          - kind: slack
      - {rule: mend-alert, key: web02}

  - name: asks for a person when the remedy fails
    results:
      remedy: {error: web01 is silent}
    events: [*disk-filling]
    runs:
      - rule: mend-alert
        status: failed
        steps:
          - announce
          - remedy
          - with: {update: announce, text: "DiskFilling on web01 needs a person, web01 is silent"}

  - name: stops after three tries in an hour
    events:
      - {<<: *disk-filling, times: 4}
    runs:
      - rule: mend-alert
      - rule: mend-alert
      - rule: mend-alert
      - {rule: mend-alert, status: skipped, reason: throttle}

  - name: leaves an alert without a remedy alone
    events:
      - tag: webhook/alerts
        data: {post: {alerts: [{status: firing, labels: {alertname: HighLoad, instance: "web01:9100"}}]}}
    runs: []
