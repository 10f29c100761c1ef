salt:
  reactor: reactor.conf
