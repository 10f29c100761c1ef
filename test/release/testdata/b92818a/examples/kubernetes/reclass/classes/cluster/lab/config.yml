classes:
  - cluster.overrides
parameters:
  salt:
    master:
      enabled: true
