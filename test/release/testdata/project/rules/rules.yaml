# Between them, these rules fill every field that a run, a step or a plan can have.
rules:
  - name: deploy
    on: app/deployed
    steps:
      - {id: note, emit: {tag: app/noted, data: {version: "${{ data.version }}"}}}
      - {id: never, if: "false", sleep: 1s}
      - {id: reserved, emit: {tag: webhook/posed, data: {note: "${{ steps.note.id }}"}}}
  - name: noted
    on: app/noted
    steps:
      - sleep: 1ms
  - name: unmatched
    on: app/deployed
    if: minion == "nobody"
    steps:
      - sleep: 1ms
  - name: await
    on: await
    steps:
      - wait: {on: arrived}
  - name: ask
    on: ask
    steps:
      - approve: {text: "Go on?"}
  - name: broken
    on: broken
    steps:
      - emit: {tag: "${{ data.absent }}"}
  - name: post
    on: post
    steps:
      - slack: {channel: "#ops", text: hello}
      - slack: {channel: "#absent", text: hello}
