suite: opentide
id: opentide.deploy.bound
requirement: A bound rule is changed through the id in its shard.
each_platform: true
cases:
  update:
    requirement: A bound rule is updated through its id, and none is created.
    clauses: [deploy-update]
    status: PRODUCTION
    verb: update
  disable:
    requirement: Disabling a bound rule switches the remote rule off and keeps the binding.
    clauses: [deploy-disable]
    status: DISABLED
    verb: disable
  delete:
    requirement: Deleting a bound rule removes the remote rule, and with its last binding the shard.
    clauses: [deploy-delete, shard-name]
    status: REMOVED
    verb: delete
steps:
  - rule: {name: alpha, platforms: [<platform>], status: <status>}
  - bind: {rule: alpha}
  - deploy: {expect: {exit: 0, calls: [<verb> alpha]}}
