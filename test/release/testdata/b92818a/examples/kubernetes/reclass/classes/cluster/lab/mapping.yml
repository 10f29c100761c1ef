# What a node reports about itself decides its classes and parameters.
parameters:
  reclass:
    storage:
      class_mapping:
        every_node:
          expression: all
          node_param:
            single_address:
              value_template: <<node_control_ip>>
            linux_system_codename:
              value_template: <<node_os>>
        config_host:
          expression: <<node_hostname>>__startswith__cfg
          node_class:
            value: [cluster.lab.config]
          node_param:
            role:
              value: config
          cluster_param:
            config_address:
              value_template: <<node_control_ip>>
        controllers:
          expression: <<node_hostname>>__startswith__ctl
          node_class:
            value: [cluster.lab.control]
          node_param:
            role:
              value: kube-master
        controller01:
          expression: <<node_hostname>>__equals__ctl01
          cluster_param:
            controller01_address:
              value_template: <<node_control_ip>>
        controller02:
          expression: <<node_hostname>>__equals__ctl02
          cluster_param:
            controller02_address:
              value_template: <<node_control_ip>>
        controller03:
          expression: <<node_hostname>>__equals__ctl03
          cluster_param:
            controller03_address:
              value_template: <<node_control_ip>>
        compute:
          expression: <<node_hostname>>__startswith__cmp
          node_class:
            value: [cluster.lab.compute]
          node_param:
            role:
              value: kube-node
