c:
  local.test.echo:
    - tgt: m1
    - arg: [order-unordered]
d:
  local.test.echo:
    - tgt: m1
    - order: 1
    - arg: [order-1]
