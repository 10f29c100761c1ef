rules:
  # It takes long enough to kill a process in the middle of it.
  - name: deploy
    on: app/deploy
    steps:
      - sleep: ${{ data.takes ?? "20s" }}
      - emit:
          tag: app/deployed
