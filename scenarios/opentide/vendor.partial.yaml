suite: opentide
id: opentide.vendor.partial
requirement: The ids that a run did get are recorded although a later create fails.
clauses: [deploy-create, deploy-create-failed]
each_platform: true
steps:
  - tenants: [acme, globex]
  - rule: {name: alpha, platforms: [<platform>]}
  - deploy:
      trouble: [{action: create, tenant: globex, answer: 400}]
      expect: {exit: failure, calls: [maybe create alpha * acme, create alpha * globex]}
