rules:
  # Answers each of its own jobs with another.
  - name: echo
    on: salt/job/*/ret/web01
    if: data.fun == "test.echo"
    steps:
      - salt: {fun: test.echo, tgt: web01, arg: [again]}
  - name: tell-of-loop
    on: natron/rule/*/loop
    steps:
      - slack:
          text: ${{ data.rule }} stopped at depth ${{ data.depth }}

  # A chain through a job's return and an emit.
  - name: first
    on: chain/begin
    steps:
      - salt: {fun: test.version, tgt: "${{ minion }}"}
  - name: second
    on: salt/job/*/ret/*
    if: data.fun == "test.version"
    steps:
      - emit: {tag: chain/end}
  - name: third
    on: chain/end
    steps:
      - slack:
          text: ${{ minion }} reached the end at depth ${{ event.cause.depth }}
