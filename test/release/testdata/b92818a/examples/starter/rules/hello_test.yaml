# `natron test` runs these on a fake clock, and carries out no step.
tests:
  - name: greets a minion
    results:
      greet:
        result: {stdout: "Hello, web01\n"}
    events:
      - tag: hello
        data: {id: web01}
    runs:
      - rule: hello
        steps:
          - id: greet
            with: {command: [echo, "Hello, web01"]}
          - id: reply
            with: {tag: hello/web01/done, data: {said: "Hello, web01"}}

  - name: ignores an event from nobody
    events:
      - tag: hello
    runs: []
