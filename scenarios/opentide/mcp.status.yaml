suite: opentide
id: opentide.mcp.status
requirement: Status shows the ids in the shard, and never one from the rule file.
clauses: [status-from-shards]
defaults: {mentions: []}
cases:
  from-shard:
    given: [shards: {alpha: {crowdstrike: {acme: f00dfeed}}}]
    mentions: [f00dfeed]
  no-shard: {given: []}
  broken-shard:
    requirement: Status reports an unreadable shard by its code.
    given: [write: {path: <alpha.shard>, text: "{"}]
    mentions: [deployment_state_shape]
steps:
  - rule: {name: alpha, legacy: {sentinel_one: {rule_id_bundle: {acme: 48620011}}}}
  - <given>
  - mcp:
      tools:
        - {tool: deployment_status, arguments: {uuid: <alpha.uuid>}, mentions: <mentions>, omits: ["48620011"]}
