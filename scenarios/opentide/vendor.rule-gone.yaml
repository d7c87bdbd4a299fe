suite: opentide
id: opentide.vendor.rule-gone
requirement: Whatever a CLI makes of a 404 for a bound id, it loses no other id.
clauses: [shard-one-entry]
cases:
  update: {status: PRODUCTION}
  delete: {status: REMOVED}
steps:
  - rule: {name: alpha, platforms: [sentinel_one], status: <status>}
  - write:
      path: <alpha.shard>
      json: {schema: "deployment.state::1.0", object_uuid: <alpha.uuid>, platforms: {sentinel_one: {acme: "48620011"}}}
  - bind: {rule: alpha, platform: crowdstrike}
  - deploy: {expect: {calls: [any alpha]}}
