a:
  local.test.echo:
    - tgt: m1
    - order: last
    - arg: [order-last]
b:
  local.test.echo:
    - tgt: m1
    - order: 2
    - arg: [order-2]
