suite: opentide
id: opentide.validate.shard
requirement: A full validation checks every shard, whether or not its rule exists.
clauses: [validate-shards]
defaults:
  path: <alpha.shard>
  uuid: <alpha.uuid>
  platforms: {sentinel_one: {acme: "48620011"}}
  code: deployment_state_shape
cases:
  number-id: {platforms: {sentinel_one: {acme: 48620011}}}
  padded-tenant: {platforms: {sentinel_one: {" acme": "48620011"}}}
  unknown-platform: {platforms: {splunk: {acme: "48620011"}}, code: deployment_state_platform}
  other-uuid: {uuid: <bravo.uuid>, code: deployment_state_uuid_mismatch}
  orphan: {path: <bravo.shard>, uuid: <bravo.uuid>, platforms: {sentinel_one: {acme: 48620011}}}
  uppercase-orphan:
    path: .opentide/states/deployment/<bravo.UUID>.json
    uuid: <bravo.uuid>
    code: deployment_state_uuid_mismatch
  not-a-uuid: {path: .opentide/states/deployment/backup.json, code: deployment_state_uuid_mismatch}
steps:
  - rule: {name: alpha}
  - write: {path: <path>, json: {schema: "deployment.state::1.0", object_uuid: <uuid>, platforms: <platforms>}}
  - validate: {expect: {exit: 1, codes: [<code>]}}
