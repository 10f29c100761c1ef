base:
  'leaf* or spine*':
    - match: compound
    - proxy
