suite: opentide
id: opentide.legacy.live-query
requirement: A live query check refuses a rule with a legacy key before any HTTP call.
clauses: [legacy-paths]
cases:
  defender_for_endpoint: {platform: defender_for_endpoint}
  sentinel_one: {platform: sentinel_one}
steps:
  - rule: {name: alpha, platforms: [<platform>], legacy: {<platform>: {"rule_id::acme": 48620011}}}
  - commit: [objects]
  - validate:
      args: [query, --platform, <platform>, --live]
      expect: {exit: 1, codes: [external_id_in_rule]}
