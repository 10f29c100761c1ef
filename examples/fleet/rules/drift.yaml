rules:
  - name: drift-report
    schedule: {cron: "0 3 * * *", tz: UTC}
    overlap: skip
    steps:
      - id: check
        salt:
          fun: state.apply
          tgt: "*"
          kwarg: {test: true}
        timeout: 1h
        # A minion that fails or is silent belongs in the report.
        continue_on_error: true
      - if: steps.check == nil
        fail: the test run gave no result, so there is no report
      - slack:
          text: |-
            Nightly drift report
            ${{ summary(steps.check) }}
