tests:
  - name: confirms only to the node that asks for it
    events:
      - file: ../events.jsonl
    rules: [confirm-registration]
    runs:
      - rule: confirm-registration
        key: cmp02.lab.test
        steps:
          - kind: classify
          - with: {fun: mine.send, tgt: cmp02.lab.test}
