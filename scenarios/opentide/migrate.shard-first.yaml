suite: opentide
id: opentide.migrate.shard-first
requirement: When the shard cannot be written, the rule keeps its id.
clauses: [migrate-order]
steps:
  - rule: {name: alpha, legacy: {sentinel_one: {"rule_id::acme": 48620011}}}
  - write: {path: .opentide/states/deployment, text: ""}
  - migrate: {expect: {exit: 1}}
