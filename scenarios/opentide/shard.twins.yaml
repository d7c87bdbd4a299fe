suite: opentide
id: opentide.shard.twins
requirement: Two shards whose names spell one uuid are `deployment_state_uuid_mismatch`, and nothing is created.
clauses: [shard-case]
cases:
  capitals: {stem: <alpha.UUID>}
  braces: {stem: "{<alpha.uuid>}"}
steps:
  - rule: {name: alpha}
  - bind: {rule: alpha, platform: crowdstrike}
  - write:
      path: .opentide/states/deployment/<stem>.json
      json:
        schema: "deployment.state::1.0"
        object_uuid: <alpha.uuid>
        platforms: {sentinel_one: {acme: "48620011"}}
  - deploy: {expect: {exit: 1, codes: [deployment_state_uuid_mismatch]}}
