suite: opentide
id: opentide.legacy.lookalike
requirement: Only a key at the root of a block is a legacy key; the same words in a query or a comment are not.
clauses: [legacy-refused, migrate-collect]
steps:
  - rule:
      name: alpha
      replace:
        - ["query: DeviceEvents | take 1", "query: |\n      DeviceEvents\n      rule_id::acme: 48620011"]
        - ["# Kept under review.", "# rule_id_bundle: moved to the shard"]
  - deploy: {expect: {exit: 0, calls: [create alpha]}}
