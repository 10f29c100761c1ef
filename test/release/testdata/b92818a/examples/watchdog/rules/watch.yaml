rules:
  - name: watch-state-run
    on: salt/job/*/new
    if: >-
      data.fun in ["state.apply", "state.highstate", "state.sls", "state.sls_id", "state.single", "state.top"]
      and event.cause.rule != "nightly-highstate"
    steps:
      - id: announce
        slack:
          text: ${{ data.user }} is running ${{ data.fun }} on ${{ data.tgt }}
      - id: job
        follow: {silent_after: 30s}
        timeout: 30m
        # A bad verdict is news to pass on, and no failure of this rule.
        continue_on_error: true
      - slack:
          update: announce
          text: |-
            ${{ data.user }} ran ${{ data.fun }} on ${{ data.tgt }} (job ${{ data.jid }})
            ${{ summary(steps.job) }}
