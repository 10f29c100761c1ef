classes:
  - cluster.overrides
parameters:
  kubernetes:
    master:
      enabled: true
