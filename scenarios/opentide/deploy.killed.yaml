suite: opentide
id: opentide.deploy.killed
requirement: Each id is recorded as its create returns, so a run that is killed later has lost none of them.
clauses: [deploy-create]
each_platform: true
steps:
  - rule: {name: alpha, platforms: [<platform>]}
  - rule: {name: bravo, platforms: [<platform>]}
  - deploy:
      meanwhile: {during: create, after: 1, kill: true}
      expect: {calls: [create alpha, create bravo]}
