compound:
  local.test.echo:
    - tgt: '{{ data.id }} and G@role:db'
    - tgt_type: compound
    - arg: [filter-none]
glob:
  local.test.echo:
    - tgt: db*
    - arg: [filter-none]
grain:
  local.test.echo:
    - tgt: role:db
    - tgt_type: grain
    - arg: [filter-none]
list:
  local.test.echo:
    - tgt: [gone]
    - tgt_type: list
    - arg: [filter-none]
some:
  local.test.echo:
    - tgt: [gone, m1]
    - tgt_type: list
    - arg: [filter-some]
