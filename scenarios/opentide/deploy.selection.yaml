suite: opentide
id: opentide.deploy.selection
requirement: A run acts on the rules and platforms that it selects, and leaves the other bindings alone.
clauses: [deploy-selection]
defaults: {run: null, platform: null, changed: null}
cases:
  release: {calls: [create alpha, delete charlie]}
  changed: {changed: true, calls: [create alpha, delete charlie]}
  one-platform:
    platform: sentinel_one
    calls: [create alpha sentinel_one, delete charlie sentinel_one]
  preview:
    requirement: A preview run outside CI may create.
    clauses: [deploy-selection, persist-local]
    run: preview
    calls: [create bravo]
steps:
  - rule: {name: alpha}
  - rule: {name: bravo, status: STAGING}
  - rule: {name: charlie, status: REMOVED}
  - rule: {name: delta, status: DESIGN}
  - bind: {rule: charlie}
  - bind: {rule: delta}
  - deploy: {run: <run>, platform: <platform>, changed: <changed>, expect: {exit: 0, calls: <calls>}}
