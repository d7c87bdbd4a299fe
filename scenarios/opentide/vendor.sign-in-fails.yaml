suite: opentide
id: opentide.vendor.sign-in-fails
requirement: A tenant that refuses the credentials does not stop the rules of other tenants.
clauses: [deploy-continues]
steps:
  - tenants: [acme, globex, initech]
  - rule: {name: alpha, tenants: [acme]}
  - rule: {name: bravo, tenants: [globex]}
  - rule: {name: charlie, tenants: [initech]}
  - deploy:
      trouble: [{tenant: globex, answer: 401}]
      expect: {exit: failure, calls: [create alpha, create bravo, create charlie]}
