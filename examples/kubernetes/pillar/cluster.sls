# Gives minions the cluster's parameters on a master that has no reclass ext_pillar.
{% import_yaml "classes/cluster/overrides.yml" as overrides %}
_param: {{ overrides.parameters["_param"] | json }}
