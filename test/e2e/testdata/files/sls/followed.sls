a-filter:
  local.test.echo:
    - tgt: db*
    - arg: [followed]
fails:
  local.test.exception:
    - tgt: m1
