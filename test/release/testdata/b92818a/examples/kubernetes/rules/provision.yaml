rules:
  - name: provision-node
    on: reclass/minion/classify
    # A node may only describe itself.
    if: split(minion, ".")[0] == payload.node_hostname
    steps:
      - id: announce
        slack:
          text: Provisioning ${{ minion }}
      - id: node
        classify: {}
        expect: result.node_params.role != nil
      # Classifying again changes nothing, and reads the cluster's parameters afresh.
      - id: controllers
        if: steps.node.node_params.role == "kube-node"
        classify: {}
        expect: >-
          result.overrides.controller01_address != nil and
          result.overrides.controller02_address != nil and
          result.overrides.controller03_address != nil
        retry: {attempts: 360, backoff: 1s, max_backoff: 10s}
      - id: role
        salt:
          fun: grains.setval
          tgt: ${{ minion }}
          kwarg:
            key: roles
            val: ["${{ steps.node.node_params.role }}"]
      - id: pillar
        salt:
          fun: saltutil.refresh_pillar
          tgt: ${{ minion }}
          kwarg: {wait: true}
      - id: highstate
        salt:
          fun: state.apply
          tgt: ${{ minion }}
        timeout: 30m
      - slack:
          update: announce
          text: ${{ minion }} is ready as ${{ steps.node.node_params.role }}, ${{ summary(steps.highstate) }}
    on_failure:
      - slack:
          update: announce
          text: ${{ minion }} failed at ${{ failure.step }}, ${{ failure.error }}
