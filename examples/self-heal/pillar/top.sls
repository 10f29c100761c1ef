base:
  'web*':
    - beacons
