rules:
  - name: retire-node
    on: reclass/minion/declassify
    steps:
      - id: ask
        slack:
          text: ${{ minion }} asks to leave the cluster. <${{ run.url }}|Approve or deny>
      - id: approval
        approve:
          text: Remove ${{ minion }} from the inventory?
        timeout: 1d
      - declassify: {}
      - slack:
          update: ask
          text: ${{ minion }} has left the cluster, approved by ${{ steps.approval.by }}
