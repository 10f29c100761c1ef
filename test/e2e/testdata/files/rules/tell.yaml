rules:
  - name: tell-of-failure
    on: natron/run/runners/failed
    steps:
      - slack:
          text: ${{ data.rule }} failed at ${{ data.step }}
  - name: tell-of-loop
    on: natron/rule/*/loop
    steps:
      - slack:
          text: ${{ data.rule }} was stopped
  - name: tell-of-end
    on: stage/next
    if: data.data.n == 12
    steps:
      - slack:
          text: the chain reached ${{ data.data.n }}
