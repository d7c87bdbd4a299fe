suite: opentide
id: opentide.shard.stateless
requirement: Deploying to a platform that needs no id adds nothing to the state.
clauses: [shard-stateless]
cases:
  alone: {platforms: [elastic]}
  beside-stateful: {platforms: [sentinel_one, elastic]}
steps:
  - rule: {name: alpha, platforms: <platforms>}
  # The exit status is left open, because a CLI need not support Elastic.
  - deploy:
      expect: {calls: [create alpha]}
      or: [note: "The CLI deployed no part of a rule with an Elastic block, so this leg shows little."]
