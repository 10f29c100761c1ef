beacons:
  service:
    - services:
        nginx:
          onchangeonly: true
    - interval: 10
