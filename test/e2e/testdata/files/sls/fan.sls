{% if data.fun == 'test.echo' and data['return'] == 'fan' %}
again:
  local.test.echo:
    - tgt: '*'
    - arg: [fan]
{% endif %}
