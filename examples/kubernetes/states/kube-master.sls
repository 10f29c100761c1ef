apiserver-name:
  file.managed:
    - name: {{ opts.root_dir | path_join('etc/kubernetes-example/apiserver') }}
    - makedirs: true
    - contents: {{ grains.id | json }}
