tests:
  - name: only the expected minions' keys are accepted
    events:
      - {tag: salt/auth, source: salt, master: ams2, data: {id: web1, act: pend}}
      - {tag: salt/auth, source: salt, master: ams2, data: {id: stranger, act: pend}}
    runs:
      - {rule: accept, key: web1, status: succeeded}
