# Every key is described in /usr/share/doc/natron/docs/configuration.md.
data_dir: /var/lib/natron
rules: [rules]

salt:
  config: /etc/salt/master

# Put secrets in /etc/natron/natron.env, with mode 0600, as NAME=value.
# slack:
#   token: {env: SLACK_BOT_TOKEN}
#   channel: "#ops"
