# Salt's dummy proxy has packages and services only. On a real switch, use netconfig.managed.
ntp:
  service.running
