note:
  local.test.echo:
    - tgt: m1
    - arg: ["stamped from {{ data.headers['Remote-Addr'] }} at {{ data._stamp }}"]
