suite: opentide
id: opentide.shard.unparseable
requirement: A shard that is not a JSON object is `deployment_state_shape`, never an absent one.
clauses: [deploy-unreadable]
defaults: {status: PRODUCTION, platforms: [], text: '{"platforms": {"sentinel_one": {"acme": "486'}
cases:
  crowdstrike: {platforms: [crowdstrike]}
  defender_for_endpoint: {platforms: [defender_for_endpoint]}
  sentinel_one: {platforms: [sentinel_one]}
  empty-file: {text: ""}
  list: {text: "[]\n"}
  removed-rule: {status: REMOVED}
steps:
  - rule: {name: alpha, platforms: <platforms>, status: <status>}
  - write: {path: <alpha.shard>, text: <text>}
  - deploy: {expect: {exit: 1, codes: [deployment_state_shape]}}
