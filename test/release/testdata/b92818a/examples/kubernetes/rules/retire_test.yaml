x-leave: &leave {tag: reclass/minion/declassify, data: {id: cmp01.lab.test}}

tests:
  - name: removes a node once that is approved
    events:
      - *leave
      - advance: 3h
      - approve: alice
    runs:
      - rule: retire-node
        steps:
          - ask
          - approval
          - {kind: declassify, with: {node: cmp01.lab.test}}
          - contains: {text: approved by alice}

  - name: keeps a node if nobody approves
    events:
      - *leave
      - advance: 1d
    runs:
      - {rule: retire-node, status: failed, reason: nobody approved, steps: [ask, approval]}
