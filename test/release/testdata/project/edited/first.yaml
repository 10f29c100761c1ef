rules:
  - name: noted
    on: app/noted
    steps:
      - sleep: 2ms
