# A first rule, which needs neither Salt nor Slack. Try it with
#   natron send hello '{"id": "web01"}' --wait
rules:
  - name: hello
    on: hello  # a tag, or a glob such as salt/minion/*/start
    if: minion != ""
    throttle: {limit: 10, per: 1m}  # for each minion
    steps:
      - id: greet
        exec:
          command: [echo, "Hello, ${{ minion }}"]
      - id: reply
        emit:
          tag: hello/${{ minion }}/done
          data:
            said: ${{ trim(steps.greet.stdout) }}

      # With salt and slack set in natron.yaml, a rule can go on:
      # - id: ping
      #   salt: {fun: test.ping, tgt: "${{ minion }}"}
      # - slack: {text: "${{ summary(steps.ping) }}"}
