rules:
  - name: provision-switch
    on: webhook/netbox/device/created
    if: payload.data.role.slug in ["leaf", "spine"]
    key: ${{ payload.data.name }}
    steps:
      - classify:
          node: ${{ run.key }}
          data:
            role: ${{ payload.data.role.slug }}
            site: ${{ payload.data.site.slug }}
      - id: announce
        slack:
          text: Provisioning switch ${{ run.key }} in ${{ payload.data.site.slug }}
      # A switch is often in NetBox before its proxy minion runs.
      - id: reachable
        salt:
          fun: test.ping
          tgt: ${{ run.key }}
        expect: result.minions[run.key].return == true
        retry: {attempts: 60, backoff: 5s, max_backoff: 1m}
      - id: configure
        salt:
          fun: state.apply
          tgt: ${{ run.key }}
          arg: [switch]
        timeout: 10m
      - slack:
          update: announce
          text: Switch ${{ run.key }} is ready, ${{ summary(steps.configure) }}
    on_failure:
      - slack:
          update: announce
          text: Switch ${{ run.key }} failed at ${{ failure.step }}, ${{ failure.error }}
