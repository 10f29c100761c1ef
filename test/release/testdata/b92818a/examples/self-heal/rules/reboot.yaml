rules:
  - name: reboot
    on: host/reboot-required
    overlap: skip
    # One host at a time.
    concurrency: 1
    steps:
      - id: announce
        slack:
          text: Rebooting ${{ minion }}
      # The host may go down before it can answer.
      - salt:
          fun: system.reboot
          tgt: ${{ minion }}
          wait: false
      - id: back
        wait:
          on: salt/minion/${{ minion }}/start
        timeout: 15m
      - slack:
          update: announce
          text: ${{ minion }} is back from its reboot
    on_failure:
      - slack:
          channel: ${{ vars.owners[minion] ?? omit }}
          text: Rebooting ${{ minion }} failed, ${{ failure.error }}
