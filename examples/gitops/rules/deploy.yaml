rules:
  - name: deploy
    on: webhook/git/push
    if: payload.ref == "refs/heads/main" and payload.deleted != true
    # One rollout at a time. Of the pushes that come meanwhile, the last has them all.
    key: main
    overlap: latest
    steps:
      - id: review
        approve:
          text: Deploy ${{ payload.after[:7] }}, pushed by ${{ payload.pusher.name }}?
          by: [leads]
          count: 2
          except: ["${{ payload.pusher.name }}"]
          slack: true
        timeout: 8h
      - id: announce
        slack:
          text: Deploying ${{ payload.after[:7] }}
      - id: fetch_states
        runner: {fun: fileserver.update}
      # Otherwise a file that the push adds is not seen for up to 20 seconds.
      - runner: {fun: fileserver.clear_file_list_cache}
      # The update says true even if the fetch failed. gitfs serves every commit
      # that it has as an environment, so ask for the one that was pushed.
      - id: commit_arrived
        runner:
          fun: fileserver.file_list
          kwarg:
            backend: gitfs
            saltenv: ${{ payload.after }}
        expect: len(result.return) > 0
      # Each remote gives true (news), null (no news) or false (failed).
      - id: fetch_pillar
        runner: {fun: git_pillar.update}
        expect: false not in values(result.return)
      - id: rollout
        salt:
          fun: state.apply
          tgt: roles:web
          tgt_type: grain
          batch: 25%
        timeout: 20m
      - slack:
          update: announce
          text: Deployed ${{ payload.after[:7] }}, ${{ summary(steps.rollout) }}
    on_failure:
      - slack:
          update: announce
          text: Deploying ${{ payload.after[:7] }} failed at ${{ failure.step }}, ${{ failure.error }}
