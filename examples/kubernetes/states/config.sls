cluster-domain:
  file.managed:
    - name: {{ opts.root_dir | path_join('etc/kubernetes-example/domain') }}
    - makedirs: true
    - contents_pillar: _param:cluster_domain
