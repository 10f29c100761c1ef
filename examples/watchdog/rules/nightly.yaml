rules:
  - name: nightly-highstate
    schedule: {cron: "30 2 * * *", tz: UTC}
    overlap: skip
    steps:
      - id: highstate
        salt:
          fun: state.apply
          tgt: "*"
        timeout: 1h
        continue_on_error: true
      # A night with nothing to tell makes no message.
      - if: not steps.highstate.ok or any(values(steps.highstate.minions), .status == "changed")
        slack:
          text: |-
            Nightly highstate
            ${{ summary(steps.highstate, ["failed", "silent", "unknown", "running", "busy", "changed"]) }}
