rules:
  - name: patch
    description: Patches and reboots a group of servers, a few at a time
    inputs:
      group:
        type: text
        choices: [webs, dbs]
        description: A nodegroup of the master
      reboot: {type: boolean, default: true}
    # One rollout of a group at a time.
    key: ${{ inputs.group }}
    overlap: skip
    window: {cron: "0 2 * * 6", for: 3h, tz: Europe/Amsterdam}
    steps:
      - id: announce
        slack:
          group: patch ${{ run.top }}
          text: Patching ${{ inputs.group }}
      - id: roll
        each:
          tgt: ${{ inputs.group }}
          tgt_type: nodegroup
          # A canary, and then a quarter at a time.
          batch: [1, 25%]
          steps:
            - call:
                flow: patch-host
                with: {host: "${{ item }}", reboot: "${{ inputs.reboot }}"}
          between:
            - sleep: 10m
            - id: health
              http: {url: "${{ vars.health }}"}
              expect: result.json.errors < 5
      - id: report
        slack:
          thread: announce
          text: ${{ summary(steps.roll) }}
    on_failure:
      - id: alarm
        slack:
          text: |
            Patching ${{ inputs.group }} has stopped. To go on: natron runs retry ${{ run.id }}
            ${{ failure.error }}

flows:
  # A host that fails stays drained.
  - name: patch-host
    inputs:
      host: {type: minion}
      reboot: {type: boolean, default: true}
    steps:
      - id: drain
        http:
          url: ${{ vars.lb }}/drain
          json: {host: "${{ inputs.host }}"}
      - id: patch
        salt:
          fun: state.apply
          tgt: ${{ inputs.host }}
          arg: [patch]
        timeout: 30m
      # The host may go down before it can answer.
      - id: reboot
        if: inputs.reboot
        salt:
          fun: system.reboot
          tgt: ${{ inputs.host }}
          wait: false
      - id: back
        if: inputs.reboot
        wait:
          on: salt/minion/${{ inputs.host }}/start
          if: next.minion == inputs.host
        timeout: 15m
      - id: check
        salt:
          fun: test.ping
          tgt: ${{ inputs.host }}
        retry: {attempts: 3, backoff: 10s}
      - id: undrain
        http:
          url: ${{ vars.lb }}/undrain
          json: {host: "${{ inputs.host }}"}
