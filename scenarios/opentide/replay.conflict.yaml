suite: opentide
id: opentide.replay.conflict
requirement: A binding that changed on both sides keeps this run's value, and `deployment_state_conflict` shows both.
clauses: [ci-5]
defaults: {base: {}, ours: {sentinel_one: {acme: "48620011"}}, tip: {sentinel_one: {acme: "48620012"}}}
cases:
  both-created: {ids: ["48620011", "48620012"]}
  we-deleted: {base: {sentinel_one: {acme: "48620010"}}, ours: {}, ids: ["48620012"]}
  tip-deleted: {base: {sentinel_one: {acme: "48620010"}}, tip: {}, ids: ["48620011"]}
steps:
  # The command's own exit status is open: it is the job that must fail.
  - replay:
      base: {alpha: <base>}
      ours: {alpha: <ours>, bravo: {crowdstrike: {acme: b0a7feed}}}
      tip: {alpha: <tip>}
      expect:
        shards: {alpha: <ours>, bravo: {crowdstrike: {acme: b0a7feed}}}
        details: {deployment_state_conflict: <ids>}
