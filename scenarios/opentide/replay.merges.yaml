suite: opentide
id: opentide.replay.merges
requirement: Replay applies this run's changes to the tip one binding at a time, and reverts nothing else.
clauses: [ci-5]
defaults: {base: {}, ours: {}, tip: {}, result: {}}
cases:
  new-shard:
    ours: {sentinel_one: {acme: "48620011"}}
    result: {sentinel_one: {acme: "48620011"}}
  other-tenant:
    ours: {sentinel_one: {globex: "48620012"}}
    tip: {sentinel_one: {acme: "48620011"}}
    result: {sentinel_one: {acme: "48620011", globex: "48620012"}}
  other-platform:
    ours: {sentinel_one: {acme: "48620011"}}
    tip: {crowdstrike: {acme: f00dfeed}}
    result: {sentinel_one: {acme: "48620011"}, crowdstrike: {acme: f00dfeed}}
  tip-changed-another:
    base: {crowdstrike: {acme: 01dfeed}}
    ours: {crowdstrike: {acme: 01dfeed}, sentinel_one: {acme: "48620011"}}
    tip: {crowdstrike: {acme: f00dfeed}}
    result: {crowdstrike: {acme: f00dfeed}, sentinel_one: {acme: "48620011"}}
  tip-deleted-shard:
    requirement: Replay does not bring back a binding that the tip deleted.
    base: {crowdstrike: {acme: 01dfeed}}
    ours: {crowdstrike: {acme: 01dfeed}, sentinel_one: {acme: "48620011"}}
    result: {sentinel_one: {acme: "48620011"}}
  we-deleted-shard:
    base: {crowdstrike: {acme: 01dfeed}}
    tip: {crowdstrike: {acme: 01dfeed}, sentinel_one: {acme: "48620011"}}
    result: {sentinel_one: {acme: "48620011"}}
  each-deleted-one:
    requirement: Replay removes a shard that is left with no binding.
    clauses: [ci-5, shard-empty]
    base: {crowdstrike: {acme: 01dfeed}, sentinel_one: {acme: "48620011"}}
    ours: {crowdstrike: {acme: 01dfeed}}
    tip: {sentinel_one: {acme: "48620011"}}
  same-change:
    ours: {sentinel_one: {acme: "48620011"}}
    tip: {sentinel_one: {acme: "48620011"}, crowdstrike: {acme: f00dfeed}}
    result: {sentinel_one: {acme: "48620011"}, crowdstrike: {acme: f00dfeed}}
  root-keys:
    requirement: Replay keeps the root keys that the tip's shard has.
    clauses: [ci-5, shard-root-keys]
    ours: {sentinel_one: {acme: "48620011"}}
    tip: {crowdstrike: {acme: f00dfeed}, root: {audit: kept}}
    result: {sentinel_one: {acme: "48620011"}, crowdstrike: {acme: f00dfeed}, root: {audit: kept}}
steps:
  # The tip deleted bravo's shard and added charlie's, which this run did not touch.
  - replay:
      base: {alpha: <base>, bravo: {crowdstrike: {acme: b0a7feed}}}
      ours: {alpha: <ours>, bravo: {crowdstrike: {acme: b0a7feed}}}
      tip: {alpha: <tip>, charlie: {crowdstrike: {acme: c0a7feed}}}
      expect: {exit: 0, shards: {alpha: <result>}, no_codes: [deployment_state_conflict]}
