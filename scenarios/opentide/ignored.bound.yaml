suite: opentide
id: opentide.ignored.bound
requirement: While Git ignores the shards a bound rule is still deployed, with `deployment_state_ignored` as a warning.
clauses: [ignored-bound, deploy-exit]
each_platform: true
cases:
  update: {status: PRODUCTION, verb: update}
  delete: {status: REMOVED, verb: delete}
steps:
  - write: {path: .gitignore, text: ".opentide/states/\n"}
  - rule: {name: alpha, platforms: [<platform>], status: <status>}
  - bind: {rule: alpha}
  - deploy: {expect: {exit: 0, calls: [<verb> alpha], codes: [deployment_state_ignored]}}
