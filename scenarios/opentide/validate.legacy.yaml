suite: opentide
id: opentide.validate.legacy
requirement: Validation reports a legacy key as `external_id_in_rule`, and not as an unknown key as well.
clauses: [validate-legacy]
cases:
  tenant-line: {platform: defender_for_endpoint, keys: {"rule_id::acme": 48620011}}
  tenant-line-string: {platform: crowdstrike, keys: {"rule_id::acme": f00dfeed}}
  map: {platform: defender_for_endpoint, keys: {rule_id: {acme: 48620011}}}
  bundle: {platform: sentinel_one, keys: {rule_id_bundle: {acme: 48620011}}}
  stateless-platform: {platform: carbon_black_cloud, keys: {rule_id_bundle: {acme: 48620011}}}
steps:
  - rule: {name: alpha, platforms: [<platform>], legacy: {<platform>: <keys>}}
  - validate: {expect: {exit: 1, codes: [external_id_in_rule], only_about: rule_id}}
