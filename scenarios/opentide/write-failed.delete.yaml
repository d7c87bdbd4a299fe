suite: opentide
id: opentide.write-failed.delete
requirement: If the binding cannot be removed after a delete, the run fails with `deployment_state_write_failed`.
clauses: [deploy-write-failed]
each_platform: true
cases:
  reported: {names: []}
  names-id:
    requirement: If the binding cannot be removed after a delete, the error names platform, tenant and id.
    names: [<platform>, acme, "48620011"]
steps:
  - rule: {name: alpha, platforms: [<platform>], status: REMOVED}
  - bind: {rule: alpha, id: "48620011"}
  - deploy:
      meanwhile: {during: delete, write: {path: <alpha.shard>, text: "{"}}
      expect:
        exit: 1
        calls: [delete alpha]
        unchecked: [alpha]
        details: {deployment_state_write_failed: <names>}
      # A CLI that does not read the shard again meets no obstacle.
      or: [{exit: 0, calls: [delete alpha]}]
