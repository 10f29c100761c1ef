# Natron adds the cluster's addresses here as nodes report them.
parameters:
  _param:
    cluster_domain: lab.test
