suite: opentide
id: opentide.migrate.key
requirement: Migration moves a legacy id into the shard as a string, and changes no other byte of the rule.
clauses: [migrate-collect, migrate-edit, migrate-values, migrate-offline, migrate-exit]
each_platform: true
cases:
  tenant-line: {keys: {"rule_id::globex": 48620012, "rule_id::acme": "48620011"}}
  map: {keys: {rule_id: {globex: 48620012, acme: "48620011"}}}
  bundle: {keys: {rule_id_bundle: {globex: 48620012, acme: "48620011"}}}
steps:
  - rule: {name: alpha, legacy: {<platform>: <keys>}}
  - migrate:
      expect:
        exit: 0
        migrated: [alpha]
        shards: {alpha: {<platform>: {acme: "48620011", globex: "48620012"}}}
