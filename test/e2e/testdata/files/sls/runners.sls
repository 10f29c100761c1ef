absent:
  runner.nosuch.thing: []
badkey:
  runner.state.orchestrate:
    - mods: orch.mark
    - queue: True
badorch:
  runner.state.orchestrate:
    - args: {mods: orch.absent}
good:
  runner.test.arg: []
after:
  local.test.echo:
    - tgt: m1
    - order: last
    - arg: [after-runners]
