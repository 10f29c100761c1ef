# This does not render until all three controllers are on file.
api-servers:
  file.managed:
    - name: {{ opts.root_dir | path_join('etc/kubernetes-example/api-servers') }}
    - makedirs: true
    - contents:
{%- for n in ["01", "02", "03"] %}
      - {{ ("https://" ~ pillar["_param"]["controller" ~ n ~ "_address"] ~ ":6443") | json }}
{%- endfor %}
