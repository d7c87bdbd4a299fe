suite: opentide
id: opentide.deploy.id
requirement: Every id that a shard may hold addresses its remote rule exactly.
clauses: [shard-id, deploy-update, deploy-delete]
each_platform: true
cases:
  zero: {id: "0"}
  long: {id: "123456789012345678901234567891"}
steps:
  - rule: {name: alpha, platforms: [<platform>]}
  - bind: {rule: alpha, id: <id>}
  - deploy: {expect: {exit: 0, calls: [update alpha]}}
  - rule: {name: alpha, platforms: [<platform>], status: REMOVED}
  - deploy: {expect: {exit: 0, calls: [delete alpha]}}
