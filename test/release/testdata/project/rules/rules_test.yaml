tests:
  - name: passes
    events: [{tag: ask}, {approve: ada}]
    runs: [{rule: ask}]
  - name: fails with a note
    events: [{tag: ask}]
    runs: [{rule: ask}]
