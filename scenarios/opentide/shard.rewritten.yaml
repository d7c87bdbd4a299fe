suite: opentide
id: opentide.shard.rewritten
requirement: A shard that a reader may accept is either refused, or rewritten in canonical form.
clauses: [shard-form, shard-empty]
cases:
  no-platform:
    text: '{"object_uuid": "<alpha.uuid>", "platforms": {}, "schema": "deployment.state::1.0"}'
  empty-map:
    text: '{"object_uuid": "<alpha.uuid>", "platforms": {"crowdstrike": {}}, "schema": "deployment.state::1.0"}'
  unsorted:
    text: >-
      {"schema": "deployment.state::1.0", "platforms": {"sentinel_one": {"initech": "48620011",
      "globex": "48620012"}, "crowdstrike": {"globex": "f00d"}}, "object_uuid": "<alpha.uuid>"}
steps:
  - rule: {name: alpha, platforms: [sentinel_one]}
  - write: {path: <alpha.shard>, text: <text>}
  - deploy:
      expect: {exit: 0, calls: [create alpha]}
      or: [{exit: 1, codes: [deployment_state_shape]}]
