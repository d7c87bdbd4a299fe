suite: opentide
id: opentide.vendor.sign-in-fails
requirement: A tenant that refuses the credentials does not stop the other tenants and platforms.
clauses: [deploy-continues]
steps:
  - tenants: [acme, globex, initech]
  - rule: {name: alpha}
  - deploy:
      trouble: [{tenant: globex, answer: 401}]
      expect: {exit: failure, calls: [create alpha]}
