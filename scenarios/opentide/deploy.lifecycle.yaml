suite: opentide
id: opentide.deploy.lifecycle
requirement: A rule can be created, disabled, enabled, deleted and created again, with one remote copy at a time.
clauses: [deploy-create, deploy-update, deploy-disable, deploy-delete, shard-form]
steps:
  - rule: {name: alpha}
  - deploy: {expect: {exit: 0, calls: [create alpha]}}
  - rule: {name: alpha, status: DISABLED}
  - deploy: {expect: {exit: 0, calls: [disable alpha]}}
  - rule: {name: alpha, statuses: {crowdstrike: REMOVED}}
  - deploy:
      expect:
        exit: 0
        calls: [delete alpha crowdstrike, update alpha defender_for_endpoint, update alpha sentinel_one]
  - rule: {name: alpha, statuses: {defender_for_endpoint: REMOVED, sentinel_one: REMOVED}}
  - deploy:
      expect:
        exit: 0
        calls: [create alpha crowdstrike, delete alpha defender_for_endpoint, delete alpha sentinel_one]
