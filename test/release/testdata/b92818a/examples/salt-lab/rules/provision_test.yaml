tests:
  - name: gives each node its role and a highstate
    results:
      node:
        - result: {node_params: {role: salt-master}}
        - result: {node_params: {role: kube-master}}
    events:
      - file: ../events.jsonl
    runs:
      - {rule: provision-node, key: cfg01}
      - rule: provision-node
        steps:
          - node
          - with: {fun: grains.setval, tgt: ctl01, kwarg: {val: [kube-master]}}
          - with: {fun: state.apply, tgt: ctl01}
