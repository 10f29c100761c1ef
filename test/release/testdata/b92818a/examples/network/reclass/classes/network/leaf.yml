parameters:
  switch:
    tier: leaf
