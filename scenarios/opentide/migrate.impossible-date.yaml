suite: opentide
id: opentide.migrate.impossible-date
requirement: A rule with an impossible date is migrated or left alone, and the later rules migrate either way.
clauses: [migrate-failure]
steps:
  - rule:
      name: alpha
      legacy: {crowdstrike: {"rule_id::acme": a48620011}}
      replace: [["created: 2026-01-05", "created: 2026-02-30"]]
  - rule: {name: bravo, legacy: {crowdstrike: {"rule_id::acme": b48620021}}}
  - migrate:
      expect: {exit: 1, migrated: [bravo], shards: {bravo: {crowdstrike: {acme: b48620021}}}}
      or:
        - exit: 0
          migrated: [alpha, bravo]
          shards: {alpha: {crowdstrike: {acme: a48620011}}, bravo: {crowdstrike: {acme: b48620021}}}
