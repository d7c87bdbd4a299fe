suite: opentide
id: opentide.migrate.then-deploy
requirement: After a migration a second one changes nothing, and a deploy updates the rules that it moved.
clauses: [migrate-exit, migrate-values, deploy-update]
steps:
  - rule:
      name: alpha
      legacy:
        defender_for_endpoint: {"rule_id::acme": 48620011}
        sentinel_one: {rule_id_bundle: {acme: 1846205937412659999}}
        crowdstrike: {rule_id_bundle: {acme: 00Ab48620013, globex: "0048620014"}}
  - migrate:
      expect:
        exit: 0
        migrated: [alpha]
        shards:
          alpha:
            defender_for_endpoint: {acme: "48620011"}
            sentinel_one: {acme: "1846205937412659999"}
            crowdstrike: {acme: 00Ab48620013, globex: "0048620014"}
  - migrate: {expect: {exit: 0}}
  - deploy: {expect: {exit: 0, calls: [update alpha]}}
