upgrade-packages:
  pkg.uptodate:
    - refresh: true
