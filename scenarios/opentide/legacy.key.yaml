suite: opentide
id: opentide.legacy.key
requirement: A rule with a legacy key fails with `external_id_in_rule` before any HTTP call.
clauses: [legacy-refused, deploy-exit]
each_platform: true
cases:
  tenant-line: {keys: {"rule_id::acme": 48620011}}
  map: {keys: {rule_id: {acme: 48620011}}}
  bundle: {keys: {rule_id_bundle: {acme: 48620011}}}
steps:
  - rule: {name: alpha, platforms: [<platform>], legacy: {<platform>: <keys>}}
  - deploy: {expect: {exit: 1, codes: [external_id_in_rule]}}
