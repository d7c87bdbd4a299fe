suite: opentide
id: opentide.deploy.verbatim-id
requirement: A CrowdStrike id is stored and sent back exactly as the vendor spelled it.
clauses: [shard-id, deploy-create]
cases:
  mixed-case: {id: 7F3aB9c2-Rule}
  leading-zeros: {id: "0048620011"}
steps:
  - rule: {name: alpha, platforms: [crowdstrike]}
  - deploy:
      trouble: [{action: create, id: <id>}]
      expect: {exit: 0, calls: [create alpha]}
  - deploy: {expect: {exit: 0, calls: [update alpha]}}
