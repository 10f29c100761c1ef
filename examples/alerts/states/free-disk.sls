example-cache:
  file.absent:
    - name: {{ opts.root_dir | path_join('var/cache/alerts-example') }}
