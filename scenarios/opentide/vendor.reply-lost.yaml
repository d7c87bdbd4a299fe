suite: opentide
id: opentide.vendor.reply-lost
requirement: When a create lands and its reply is lost, no id is made up and the run does not pass for a success.
clauses: [deploy-create-failed]
steps:
  - rule: {name: alpha, platforms: [sentinel_one]}
  - deploy:
      trouble: [{action: create, answer: drop, lands: true, times: 1}]
      expect: {exit: honest, calls: [create alpha]}
