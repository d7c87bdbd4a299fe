suite: opentide
id: opentide.shard.refused
requirement: A malformed shard fails its rule on every platform with the right code, before any HTTP call.
clauses: [deploy-unreadable]
defaults:
  path: <alpha.shard>
  schema: "deployment.state::1.0"
  uuid: <alpha.uuid>
  platforms: {sentinel_one: {acme: "48620011"}}
  code: deployment_state_shape
cases:
  no-schema: {schema: null}
  later-schema: {schema: "deployment.state::2.0"}
  no-platforms: {platforms: null}
  platforms-list: {platforms: [sentinel_one]}
  platform-not-a-map: {platforms: {sentinel_one: "48620011"}}
  number-id: {clauses: [shard-id], platforms: {sentinel_one: {acme: 48620011}}}
  number-id-crowdstrike: {clauses: [shard-id], platforms: {crowdstrike: {acme: 48620011}}}
  null-id: {clauses: [shard-id], platforms: {sentinel_one: {acme: null}}}
  blank-id: {clauses: [shard-id], platforms: {crowdstrike: {acme: " "}}}
  zero-led-id: {clauses: [shard-id], platforms: {defender_for_endpoint: {acme: "048620011"}}}
  wordy-id: {clauses: [shard-id], platforms: {sentinel_one: {acme: rule-7}}}
  padded-tenant: {clauses: [shard-tenant], platforms: {sentinel_one: {" acme ": "48620011"}}}
  empty-tenant: {clauses: [shard-tenant], platforms: {sentinel_one: {"": "48620011"}}}
  unknown-platform:
    clauses: [shard-platform]
    platforms: {sentinelone: {acme: "48620011"}}
    code: deployment_state_platform
  stateless-platform:
    clauses: [shard-platform]
    platforms: {splunk: {acme: "48620011"}}
    code: deployment_state_platform
  other-uuid: {clauses: [shard-uuid], uuid: <bravo.uuid>, code: deployment_state_uuid_mismatch}
  uppercase-uuid: {clauses: [shard-uuid], uuid: <alpha.UUID>, code: deployment_state_uuid_mismatch}
  uppercase-name:
    clauses: [shard-uuid, shard-case]
    path: .opentide/states/deployment/<alpha.UUID>.json
    code: deployment_state_uuid_mismatch
steps:
  - rule: {name: alpha}
  - write: {path: <path>, json: {schema: <schema>, object_uuid: <uuid>, platforms: <platforms>}}
  - deploy: {expect: {exit: 1, codes: [<code>]}}
