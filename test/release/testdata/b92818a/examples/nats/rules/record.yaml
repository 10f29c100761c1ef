rules:
  - name: record-deploy
    on: app/deployed
    steps:
      - emit:
          tag: app/recorded
          data:
            release: ${{ payload.app }}-${{ payload.version }}
