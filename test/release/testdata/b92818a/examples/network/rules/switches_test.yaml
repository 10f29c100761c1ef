tests:
  - name: configures a new switch once its proxy answers
    results:
      reachable:
        - error: no minion matched
        - result: {minions: {leaf2: {status: ok, return: true}}}
    events:
      - file: ../events.jsonl
      - advance: 1m
    rules: [provision-switch]
    runs:
      - rule: provision-switch
        steps:
          - with: {node: leaf2, data: {role: leaf, site: ams1}}
          - announce
          - {id: reachable, attempts: 2}
          - {id: configure, with: {fun: state.apply, tgt: leaf2}}
          - kind: slack

  - name: ignores other devices
    events:
      - tag: webhook/netbox/device/created
        data: {post: {data: {name: pdu7, role: {slug: power}}}}
    runs: []
