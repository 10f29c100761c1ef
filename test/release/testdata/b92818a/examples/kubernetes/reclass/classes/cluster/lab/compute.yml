classes:
  - cluster.overrides
parameters:
  kubernetes:
    pool:
      enabled: true
