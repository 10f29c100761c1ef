# Puts a sender's text in every place that could take it for syntax.
rules:
  - name: hostile
    on: webhook/alerts
    steps:
      - slack:
          text: "[${{ payload.text }}]"
      - id: path
        http:
          url: ${{ vars.server }}/in/${{ payload.text }}
        continue_on_error: true
      - id: query
        http:
          url: ${{ vars.server }}/in?q=${{ payload.text }}
      - id: header
        http:
          url: ${{ vars.server }}/in
          headers:
            X-Text: ${{ payload.text }}
        continue_on_error: true
      - id: command
        exec:
          command: [printf, "[%s]", "${{ payload.text }}"]
      - id: target
        salt:
          fun: test.ping
          tgt: ${{ payload.text }}
        continue_on_error: true
