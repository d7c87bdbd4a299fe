suite: opentide
id: opentide.write-failed.create
requirement: If the shard cannot be written after a create, `deployment_state_write_failed` names platform, tenant and id, and the remote rule stays.
clauses: [deploy-write-failed, deploy-exit]
each_platform: true
steps:
  - rule: {name: alpha, platforms: [<platform>]}
  - deploy:
      trouble: [{action: create, id: "48620011"}]
      # A file in the folder's place stops root too, which permissions would not.
      meanwhile: {during: create, write: {path: .opentide/states/deployment, text: ""}}
      expect:
        exit: 1
        calls: [create alpha]
        unchecked: [alpha]
        details: {deployment_state_write_failed: [<platform>, acme, "48620011"]}
