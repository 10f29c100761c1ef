rules:
  - name: accept-key
    on: salt/auth
    if: data.act == "pend"
    # The minion asks every 10 seconds. People are asked once, and after a denial
    # not again within the hour.
    overlap: skip
    throttle: {limit: 1, per: 1h}
    steps:
      # Any minion can send an event with this tag, so only the master's word counts.
      - id: pending
        wheel:
          fun: key.finger
          kwarg:
            match: ${{ minion }}
        expect: result.return.minions_pre[minion] != nil
      - id: ask
        slack:
          text: ${{ minion }} asks to join. <${{ run.url }}|Check its fingerprint, then approve or deny>
      - id: approval
        approve:
          text: Accept ${{ minion }} with the fingerprint ${{ steps.pending.return.minions_pre[minion] }}?
        timeout: 1d
      # The approval was for that key, not for whichever has the name by now.
      - id: unchanged
        wheel:
          fun: key.finger
          kwarg:
            match: ${{ minion }}
        expect: result.return.minions_pre[minion] == steps.pending.return.minions_pre[minion]
      - id: accept
        wheel:
          fun: key.accept
          kwarg:
            match: ${{ minion }}
        expect: minion in result.return.minions
      - slack:
          update: ask
          text: ${{ minion }} has joined, approved by ${{ steps.approval.by }}
    on_failure:
      - slack:
          update: ask
          text: ${{ minion }} was not accepted, ${{ failure.error }}
