{% if data.data.n < 12 %}
next:
  local.event.send:
    - tgt: m2
    - args:
      - tag: stage/next
      - data: {n: {{ data.data.n + 1 }} }
{% endif %}
