x-push: &push
  tag: webhook/git/push
  source: webhook
  data: {post: {ref: refs/heads/main, after: 9c1f4e7a2b6d}}

tests:
  - name: rolls out main, and no other branch
    results:
      commit_arrived: {result: {return: [top.sls]}}
      fetch_pillar: {result: {return: {main: true}}}
    events:
      - file: ../events.jsonl
    runs:
      - rule: deploy
        steps:
          - with: {text: Deploying 9c1f4e7}
          - fetch_states
          - kind: runner
          - commit_arrived
          - fetch_pillar
          - id: rollout
            with: {fun: state.apply, tgt: "roles:web", batch: 25%}
          - kind: slack

  - name: does not roll out a commit that the master lacks
    results:
      commit_arrived: {result: {return: []}}
    events: [*push]
    runs:
      - {rule: deploy, status: failed, reason: step commit_arrived}

  - name: of the pushes during a rollout, deploys only the last
    results:
      rollout: {takes: 5m}
    events:
      - {<<: *push, times: 3}
      - advance: 10m
    runs:
      - rule: deploy
      - {rule: deploy, status: skipped, reason: overlap}
      - rule: deploy

  - name: a minion cannot pose as the git server
    events:
      - {<<: *push, source: salt}
    runs: []
