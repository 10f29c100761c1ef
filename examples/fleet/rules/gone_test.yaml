x-lost: &lost {tag: natron/minion/web07/lost, data: {id: web07}}
x-gone: &gone {contains: {text: web07 has been gone for ten minutes}}
x-back: &back {with: {update: announce}, contains: {text: "web07 was gone, and is back"}}

tests:
  - name: updates the message when the minion is back
    events:
      - file: ../events.jsonl
    runs:
      - {rule: gone, steps: [*gone, news, *back]}

  - name: takes any return for a sign of life
    events:
      - *lost
      - {tag: salt/job/20260302091512654321/ret/web07, data: {id: web07, fun: test.ping, return: true}}
    runs:
      - {rule: gone, steps: [*gone, news, *back]}

  - name: does not take another minion's word, or a key that is accepted
    events:
      - *lost
      - {tag: natron/minion/web08/back, data: {id: web08}}
      - {tag: salt/job/20260302091512654321/ret/web07, data: {id: web08}}
      - {tag: salt/key, data: {id: web08, act: delete}}
      - {tag: salt/key, data: {id: web07, act: accept}}
    runs:
      - {rule: gone, status: waiting, steps: [*gone, news]}

  - name: stops waiting for a minion that is retired
    events:
      - *lost
      - {tag: salt/key, data: {id: web07, act: delete}}
    runs:
      - rule: gone
        steps: [*gone, news, {with: {update: announce}, contains: {text: its key has been deleted}}]

  - name: fails after 30 days without news
    rules: [gone]
    events:
      - *lost
      - advance: 31d
    runs:
      - {rule: gone, status: failed, reason: no fitting event, steps: [*gone, news]}
