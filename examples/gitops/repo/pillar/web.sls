web:
  release: v1
