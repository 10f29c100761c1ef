tests:
  - name: says that it has deployed, after twenty seconds
    events:
      - tag: app/deploy
      - advance: 20s
    runs:
      - rule: deploy
        steps:
          - kind: sleep
          - with: {tag: app/deployed}
