suite: opentide
id: opentide.deploy.create
requirement: An unbound rule is created once and its id recorded, so that the next run updates it.
clauses: [deploy-create, deploy-update, shard-name, shard-form, shard-id, persist-local]
each_platform: true
steps:
  - rule: {name: alpha, platforms: [<platform>]}
  - deploy: {expect: {exit: 0, calls: [create alpha]}}
  - deploy: {expect: {exit: 0, calls: [update alpha]}}
