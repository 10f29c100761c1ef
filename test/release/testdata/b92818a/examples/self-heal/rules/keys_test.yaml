x-knock: &knock {tag: salt/auth, data: {act: pend, id: web03}}
x-fingerprint: &fingerprint {result: {return: {minions_pre: {web03: "aa:bb"}}}}

tests:
  - name: asks once, though the minion keeps knocking
    results:
      pending: *fingerprint
      unchanged: *fingerprint
      accept: {result: {return: {minions: [web03]}}}
    events:
      - *knock
      - advance: 10s
      - *knock
      - approve: alice
    runs:
      - rule: accept-key
        steps:
          - pending
          - ask
          - contains: {text: "aa:bb"}
          - unchanged
          - with: {fun: key.accept, kwarg: {match: web03}}
          - with: {text: "web03 has joined, approved by alice"}
      - {rule: accept-key, status: skipped, reason: overlap}

  - name: does not accept a key that changed after it was shown
    results:
      pending: *fingerprint
      unchanged: {result: {return: {minions_pre: {web03: "cc:dd"}}}}
    events:
      - *knock
      - approve: alice
    runs:
      - {rule: accept-key, status: failed, steps: [pending, ask, approval, unchanged, {kind: slack}]}

  - name: does not accept a key that is denied
    events:
      - *knock
      - deny: bob
    runs:
      - {rule: accept-key, status: failed, reason: denied by bob}
