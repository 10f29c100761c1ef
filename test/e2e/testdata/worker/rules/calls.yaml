rules:
  - name: route
    on: route
    steps:
      - runner: {fun: probe.route}
  - name: rights
    on: rights
    steps:
      - caller: {fun: cmd.run, arg: ["sh ${{ data.script }}"]}
  - name: own-rights
    on: own-rights
    steps:
      - exec: {command: [sh, rights.sh]}
  - name: note
    on: busy
    key: ""
    steps:
      - runner: {fun: probe.note, arg: [storm, "${{ data.n }}"]}
  - name: orchestrate
    on: orchestrate
    steps:
      - runner: {fun: state.orchestrate, arg: [gated]}
