tests:
  - name: records a release
    events:
      - {file: ../events.jsonl, source: nats}
    runs:
      - rule: record-deploy
        steps:
          - with: {tag: app/recorded, data: {release: shop-1.4}}
