rules:
  - name: mend-alert
    on: webhook/alerts
    for_each: payload.alerts
    if: item.status == "firing" and vars.remedies[item.labels.alertname] != nil
    # The host. Its alerts are mended in order, and other hosts do not wait for it.
    key: ${{ split(item.labels.instance, ":")[0] }}
    # Alertmanager repeats an alert for as long as it fires.
    throttle: {limit: 3, per: 1h}
    stale_after: 15m
    steps:
      - id: announce
        slack:
          text: ${{ item.labels.alertname }} on ${{ run.key }}, mending it
      - id: remedy
        salt:
          fun: state.apply
          tgt: ${{ run.key }}
          kwarg:
            mods: ${{ vars.remedies[item.labels.alertname] }}
        timeout: 10m
      - slack:
          update: announce
          text: ${{ item.labels.alertname }} on ${{ run.key }}, ${{ summary(steps.remedy) }}
    on_failure:
      - slack:
          update: announce
          text: ${{ item.labels.alertname }} on ${{ run.key }} needs a person, ${{ failure.error }}
