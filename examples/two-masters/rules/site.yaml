rules:
  # Each master fires its own salt/auth, so this runs once for each, and accepts the key there.
  # A real site checks the key's fingerprint first, as examples/provision does.
  - name: accept
    on: salt/auth
    if: data.act == "pend" && minion in ["web1", "web2"]
    steps:
      - wheel: {fun: key.accept, arg: ["${{ minion }}"]}

  # Both masters hear these events. There is one run, and the minion writes one line.
  - name: greet
    on: ["salt/minion/*/start", app/hello]
    steps:
      - salt:
          fun: file.append
          tgt: ${{ minion }}
          arg: ["${{ grains.greetings }}", "${{ tag }}, first heard by ${{ event.master }}"]

  - name: update-files
    inputs: {}
    steps:
      - runner: {fun: fileserver.update, master: all}
