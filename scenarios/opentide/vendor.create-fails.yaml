suite: opentide
id: opentide.vendor.create-fails
requirement: A create that returns no id writes nothing, and fails the run.
clauses: [deploy-create-failed]
each_platform: true
cases:
  rejected: {trouble: {action: create, answer: 400}}
  unavailable: {trouble: {action: create, answer: 503}}
  no-id: {trouble: {action: create, answer: empty}}
steps:
  - rule: {name: alpha, platforms: [<platform>]}
  - deploy: {trouble: [<trouble>], expect: {exit: failure, calls: [create alpha]}}
