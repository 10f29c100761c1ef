# ./run copies this into the lab's folder, beside the master and the inventory.
admin:
  listen: 127.0.0.1:0
salt:
  config: master/master
reclass:
  inventory: reclass
  class_mapping: [reclass/classes/cluster/lab/mapping.yml]
