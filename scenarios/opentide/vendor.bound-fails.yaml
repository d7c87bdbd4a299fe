suite: opentide
id: opentide.vendor.bound-fails
requirement: When the vendor fails an update or a delete the binding stays, nothing is created, and the run fails.
each_platform: true
cases:
  update: {clauses: [deploy-update], status: PRODUCTION, action: update}
  delete: {clauses: [deploy-delete], status: REMOVED, action: delete}
steps:
  - rule: {name: alpha, platforms: [<platform>], status: <status>}
  - bind: {rule: alpha}
  - deploy:
      trouble: [{action: <action>, answer: 500}]
      expect: {exit: failure, calls: [<action> alpha]}
