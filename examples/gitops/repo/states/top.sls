base:
  'roles:web':
    - match: grain
    - web
