rules:
  # For boot scripts written for salt-formula-reclass, which wait for this mine entry.
  - name: confirm-registration
    on: reclass/minion/classify
    if: split(minion, ".")[0] == payload.node_hostname and payload.node_confirm_registration != nil
    steps:
      # Rules run side by side, so make sure that the node is on file by now.
      - classify: {}
      - salt:
          fun: mine.send
          tgt: ${{ minion }}
          arg: ["${{ minion }}_classified"]
          kwarg: {mine_function: test.true}
