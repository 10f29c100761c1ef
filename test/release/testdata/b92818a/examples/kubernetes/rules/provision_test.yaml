x-compute: &compute
  tag: reclass/minion/classify
  data: {id: cmp01.lab.test, data: {node_hostname: cmp01}}

tests:
  - name: provisions a controller at once
    results:
      node: {result: {node_params: {role: kube-master}}}
    events:
      - tag: reclass/minion/classify
        data: {id: ctl01.lab.test, data: {node_hostname: ctl01}}
    runs:
      - rule: provision-node
        steps:
          - announce
          - node
          - id: role
            with: {tgt: ctl01.lab.test, kwarg: {val: [kube-master]}}
          - pillar
          - highstate
          - kind: slack

  - name: a compute node waits for all three controllers
    results:
      node: {result: {node_params: {role: kube-node}}}
      controllers:
        - result: {overrides: {}}
        - result: {overrides: {controller01_address: 192.0.2.11}}
        - result: {overrides: {controller01_address: 192.0.2.11, controller02_address: 192.0.2.12, controller03_address: 192.0.2.13}}
    events:
      - *compute
      - advance: 1m
    runs:
      - rule: provision-node
        steps: [announce, node, {id: controllers, attempts: 3}, role, pillar, highstate, {kind: slack}]

  - name: says so when no role fits a node
    results:
      node: {result: {node_params: {}}}
    events: [*compute]
    runs:
      - rule: provision-node
        status: failed
        steps:
          - announce
          - node
          - contains: {text: cmp01.lab.test failed at node}

  - name: a node cannot classify another
    events:
      - tag: reclass/minion/classify
        data: {id: cmp01.lab.test, data: {node_hostname: ctl01}}
    runs: []
