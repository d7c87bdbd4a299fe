suite: opentide
id: opentide.shard.root-keys
requirement: Root keys that the format does not define survive a rewrite.
clauses: [shard-root-keys, shard-form]
cases:
  create: {platform: sentinel_one, status: PRODUCTION, call: create, kept: globex}
  delete: {platform: crowdstrike, status: REMOVED, call: delete, kept: globex}
  last-delete:
    requirement: A shard goes with its last binding, whatever other root keys it has.
    clauses: [shard-empty, deploy-delete]
    platform: crowdstrike
    status: REMOVED
    call: delete
    kept: acme
steps:
  - rule: {name: alpha, platforms: [<platform>], status: <status>}
  - shards:
      alpha:
        crowdstrike: {<kept>: f00dfeed}
        root: {audit: {by: Zoë, runs: [3, 1], sealed: true}, zone: null}
  - bind: {rule: alpha, platform: crowdstrike}
  - deploy: {expect: {exit: 0, calls: [<call> alpha]}}
