suite: opentide
id: opentide.vendor.throttled-once
requirement: With or without a retry, a throttled create ends in one recorded rule or in a failed run.
clauses: [deploy-create, deploy-create-failed]
each_platform: true
steps:
  - rule: {name: alpha, platforms: [<platform>]}
  - deploy:
      trouble: [{action: create, answer: 429, times: 1}]
      expect: {exit: honest, calls: [create alpha]}
