rules:
  - name: provision-node
    on: reclass/minion/classify
    if: split(minion, ".")[0] == payload.node_hostname
    steps:
      - id: node
        classify: {}
      - id: role
        salt:
          fun: grains.setval
          tgt: ${{ minion }}
          kwarg:
            key: roles
            val: ["${{ steps.node.node_params.role }}"]
      - id: highstate
        salt:
          fun: state.apply
          tgt: ${{ minion }}
        timeout: 5m
