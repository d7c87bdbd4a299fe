suite: opentide
id: opentide.deploy.several
requirement: When one run creates several rules, each id goes into its own rule's shard.
clauses: [deploy-create, shard-name]
steps:
  - tenants: [acme, globex]
  - rule: {name: alpha}
  - rule: {name: bravo, file: bravo rule.yaml}
  - rule: {name: charlie, tenants: [globex]}
  - deploy: {expect: {exit: 0, calls: [create alpha, create bravo, create charlie], logged: true}}
