release:
  file.managed:
    - name: {{ opts.root_dir | path_join('etc/gitops-example/release') }}
    - makedirs: true
    - contents_pillar: web:release
