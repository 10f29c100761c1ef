rules:
  - name: added
    on: app/deployed
    steps:
      - emit: {tag: app/noted}
