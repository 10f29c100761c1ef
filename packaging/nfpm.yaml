name: natron
version: ${VERSION}
arch: ${ARCH}
platform: linux
section: admin
maintainer: The Natron maintainers
description: |
  Durable reactor for SaltStack
  Natron runs beside an unmodified Salt master. It stores the master's events and
  incoming webhooks, and runs rules that classify nodes, apply states and tell Slack.
contents:
  - {src: dist/stage/natron, dst: /usr/bin/natron, file_info: {mode: 0755}}
  - {src: packaging/natron.service, dst: /usr/lib/systemd/system/natron.service, file_info: {mode: 0644}}
  - {src: packaging/natron.yaml, dst: /etc/natron/natron.yaml, type: config|noreplace, file_info: {mode: 0644}}
  - {dst: /etc/natron/rules, type: dir}
  - {src: dist/stage/natron.bash, dst: /usr/share/bash-completion/completions/natron}
  - {src: dist/stage/natron.fish, dst: /usr/share/fish/vendor_completions.d/natron.fish}
  - {src: dist/stage/natron.zsh, dst: /usr/share/zsh/vendor-completions/_natron, packager: deb}
  - {src: dist/stage/natron.zsh, dst: /usr/share/zsh/site-functions/_natron, packager: rpm}
  - {src: dist/stage/manual, dst: /usr/share/doc/natron, type: tree}
  # Units and configs that are already installed name these two paths.
  - {src: docs/getting-started.md, dst: /usr/share/doc/natron/getting-started.md, type: symlink}
  - {src: docs/configuration.md, dst: /usr/share/doc/natron/configuration.md, type: symlink}
  - {src: schemas/*.json, dst: /usr/share/natron/schemas/}
scripts:
  postinstall: packaging/postinstall
  preremove: packaging/preremove
