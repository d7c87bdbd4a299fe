suite: opentide
id: opentide.ignored.create
requirement: While Git ignores the shards a create is refused with `deployment_state_ignored`, before any HTTP call.
clauses: [ignored-create, deploy-exit]
each_platform: true
steps:
  - write: {path: .gitignore, text: ".opentide/states/\n"}
  - rule: {name: alpha, platforms: [<platform>]}
  - deploy: {expect: {exit: 1, codes: [deployment_state_ignored]}}
