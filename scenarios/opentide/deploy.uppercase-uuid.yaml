suite: opentide
id: opentide.deploy.uppercase-uuid
requirement: A rule whose uuid is written in capitals uses the lowercase shard.
clauses: [shard-name, shard-uuid]
steps:
  - rule: {name: alpha, uuid: <alpha.UUID>}
  - deploy: {expect: {exit: 0, calls: [create alpha]}}
  - deploy: {expect: {exit: 0, calls: [update alpha]}}
