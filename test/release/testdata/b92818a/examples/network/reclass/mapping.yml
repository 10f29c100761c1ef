class_mapping:
  switch:
    expression: all
    node_class:
      value_template: [network.<<role>>]
    node_param:
      site:
        value_template: <<site>>
