# Natron's config. Every key is optional, and paths are relative to this file.

data_dir: data  # events, runs and the admin token
rules: [rules]  # files or folders; *_test.yaml files are for `natron test`

admin:
  listen: 127.0.0.1:4590  # the console and the API

# The Salt master on this host: its events come in, and salt steps go out.
# salt: {config: /etc/salt/master}

# Where slack steps post.
# slack: {token: {env: SLACK_BOT_TOKEN}, channel: "#ops"}
