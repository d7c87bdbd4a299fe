suite: opentide
id: opentide.migrate.existing-shard
requirement: Migration adds to a shard, keeping its other bindings and root keys, and keeps orphans.
clauses: [shard-one-entry, shard-root-keys, shard-orphan]
cases:
  merged: {stored: {globex: "48620012"}}
  resumed:
    requirement: A migration that was cut short after writing the shard is finished by the next.
    clauses: [migrate-order]
    stored: {acme: "48620011", globex: "48620012"}
steps:
  - rule: {name: alpha, legacy: {sentinel_one: {"rule_id::acme": 48620011}}}
  - shards: {alpha: {sentinel_one: <stored>, crowdstrike: {acme: f00dfeed}, root: {audit: kept}}}
  - bind: {rule: bravo}
  - migrate:
      expect:
        exit: 0
        migrated: [alpha]
        shards:
          alpha:
            sentinel_one: {acme: "48620011", globex: "48620012"}
            crowdstrike: {acme: f00dfeed}
            root: {audit: kept}
