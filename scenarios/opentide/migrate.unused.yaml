suite: opentide
id: opentide.migrate.unused
requirement: A key on a platform without state is dropped, not stored, and reported with platform, tenant, value and file.
clauses: [migrate-unused, migrate-exit, shard-stateless]
cases:
  sentinel: {platform: sentinel, word: sentinel, keys: {"rule_id::acme": 48620011}}
  splunk: {platform: splunk, word: splunk, keys: {rule_id: {acme: 48620011}}}
  harfanglab: {platform: harfanglab, word: harfanglab, keys: {rule_id_bundle: {acme: "48620011"}}}
  carbon_black_cloud: {platform: carbon_black_cloud, word: carbon_black, keys: {rule_id_bundle: {acme: 48620011}}}
  elastic: {platform: elastic, word: elastic, keys: {"rule_id::acme": 48620011}}
steps:
  - rule: {name: alpha, platforms: [<platform>], legacy: {<platform>: <keys>}}
  - rule:
      name: bravo
      platforms: [crowdstrike, <platform>]
      legacy: {crowdstrike: {"rule_id::acme": b48620021}, <platform>: {"rule_id::globex": 48620022}}
  - migrate:
      plain: true
      expect:
        exit: 0
        migrated: [alpha, bravo]
        shards: {bravo: {crowdstrike: {acme: b48620021}}}
        details: {external_id_unused: [<word>, acme, "48620011", alpha.yaml, "48620022"]}
