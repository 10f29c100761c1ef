parameters:
  switch:
    tier: spine
