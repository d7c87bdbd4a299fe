suite: opentide
id: opentide.deploy.killed
requirement: Each id is recorded as its create returns, so a run that is killed later has lost none of them.
clauses: [deploy-create]
steps:
  - rule: {name: alpha, platforms: [sentinel_one]}
  - rule: {name: bravo, platforms: [sentinel_one]}
  - deploy:
      meanwhile: {during: create, after: 1, kill: true}
      expect: {calls: [create alpha, create bravo]}
