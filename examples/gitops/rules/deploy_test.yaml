x-push: &push
  tag: webhook/git/push
  source: webhook
  data: {post: {ref: refs/heads/main, after: 9c1f4e7a2b6d, pusher: {name: ada}}}

tests:
  - name: rolls out main, and no other branch
    results:
      commit_arrived: {result: {return: [top.sls]}}
      fetch_pillar: {result: {return: {main: true}}}
    events:
      - file: ../events.jsonl
      - approve: bob
      - approve: eve
    runs:
      - rule: deploy
        steps:
          - id: review
            with: {text: "Deploy 9c1f4e7, pushed by ada?"}
          - with: {text: Deploying 9c1f4e7}
          - fetch_states
          - kind: runner
          - commit_arrived
          - fetch_pillar
          - id: rollout
            with: {fun: state.apply, tgt: "roles:web", batch: 25%}
          - kind: slack

  - name: waits for two leads, of whom neither has pushed
    events:
      - *push
      - {approve: ada, refused: except}
      - {approve: ivy, groups: [sre], refused: only leads}
      - approve: bob
      - {approve: bob, refused: already answered}
    runs:
      - {rule: deploy, status: waiting, steps: [{id: review, status: waiting}]}

  - name: one denial is enough
    events: [*push, approve: bob, deny: eve]
    runs:
      - {rule: deploy, status: failed, reason: denied by eve}

  - name: does not roll out a commit that the master lacks
    results:
      commit_arrived: {result: {return: []}}
    events: [*push, approve: bob, approve: eve]
    runs:
      - {rule: deploy, status: failed, reason: step commit_arrived}

  - name: of the pushes during a rollout, deploys only the last
    results:
      rollout: {takes: 5m}
    events:
      - {<<: *push, times: 3}
      - approve: bob
      - approve: eve
      - advance: 10m
      - approve: bob
      - approve: eve
      - advance: 10m
    runs:
      - rule: deploy
      - {rule: deploy, status: skipped, reason: overlap}
      - rule: deploy

  - name: a minion cannot pose as the git server
    events:
      - {<<: *push, source: salt}
    runs: []
