rules:
  - name: restart-service
    on: salt/beacon/*/service/*
    if: data[data.service_name].running == false
    throttle: {limit: 3, per: 1h}
    stale_after: 5m
    steps:
      - salt:
          fun: service.restart
          tgt: ${{ minion }}
          kwarg:
            name: ${{ data.service_name }}
        expect: result.minions[minion].return == true
        timeout: 5m
      - slack:
          text: Restarted ${{ data.service_name }} on ${{ minion }}
    on_failure:
      - slack:
          channel: ${{ vars.owners[minion] ?? omit }}
          text: Could not restart ${{ data.service_name }} on ${{ minion }}, ${{ failure.error }}

  # Natron sends this event once for each host and hour.
  - name: tell-owner
    on: natron/rule/restart-service/throttled
    steps:
      - slack:
          channel: ${{ vars.owners[minion] ?? omit }}
          text: ${{ minion }} needed ${{ data.limit }} restarts in ${{ data.per }} and is down again. It needs a person.
