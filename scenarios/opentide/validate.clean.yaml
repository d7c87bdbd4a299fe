suite: opentide
id: opentide.validate.clean
requirement: Rules on the unchanged schema ids validate with a shard, without one, and beside a sound orphan.
clauses: [validate-shards, validate-schema-ids, shard-orphan]
steps:
  - rule: {name: alpha}
  - rule: {name: bravo}
  - shards: {alpha: {sentinel_one: {acme: "48620011"}, root: {audit: kept}}}
  - bind: {rule: charlie}
  - validate: {args: [--strict], expect: {exit: 0}}
