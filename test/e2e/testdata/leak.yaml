# Shows a pillar in every way that a rule's author might.
rules:
  - name: leak
    on: test/leak
    steps:
      - id: data
        salt:
          fun: pillar.items
          tgt: ${{ minion }}
      - slack:
          text: ${{ summary(steps.data) }} ${{ toJSON(steps.data.minions[minion].return) }}
      - id: states
        salt:
          fun: state.apply
          tgt: ${{ minion }}
          arg: [leak]
    on_failure:
      - slack:
          text: ${{ failure.error }} ${{ summary(steps.states) }} ${{ toJSON(steps.states) }} the end
