suite: opentide
id: opentide.shard.orphan
requirement: A shard whose rule is gone is kept, and so is its remote rule.
clauses: [shard-orphan]
cases:
  sound: {given: [bind: {rule: bravo}], exit: 0}
  broken: {given: [write: {path: <bravo.shard>, text: "{"}], exit: any}
steps:
  - rule: {name: alpha}
  - <given>
  - deploy: {expect: {exit: <exit>, calls: [create alpha]}}
