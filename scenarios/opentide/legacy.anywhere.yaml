suite: opentide
id: opentide.legacy.anywhere
requirement: A legacy key fails the whole rule, whatever its block, its value, the rule's status or the shard.
clauses: [legacy-refused]
defaults: {platforms: [], status: PRODUCTION, given: [], legacy: {sentinel_one: {"rule_id::acme": 48620011}}}
cases:
  one-block-of-three: {}
  shard-agrees: {given: [bind: {rule: alpha, platform: sentinel_one, id: "48620011"}]}
  disabled: {status: DISABLED, given: [bind: {rule: alpha}]}
  removed: {status: REMOVED, given: [bind: {rule: alpha}]}
  other-tenant: {legacy: {sentinel_one: {"rule_id::globex": 48620011}}}
  null-value: {legacy: {defender_for_endpoint: "rule_id:"}}
  empty-map: {legacy: {crowdstrike: "rule_id_bundle: {}"}}
  merged: {legacy: {sentinel_one: "<<: {rule_id_bundle: {acme: 48620011}}"}}
  disabled-platform:
    platforms: [sentinel_one, harfanglab]
    legacy: {harfanglab: {rule_id_bundle: {acme: 48620011}}}
  stateless-platform:
    platforms: [elastic]
    legacy: {elastic: {rule_id_bundle: {acme: 48620011}}}
steps:
  - <given>
  - rule: {name: alpha, platforms: <platforms>, status: <status>, legacy: <legacy>}
  - deploy: {expect: {exit: 1, codes: [external_id_in_rule]}}
