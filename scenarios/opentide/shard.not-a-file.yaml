suite: opentide
id: opentide.shard.not-a-file
requirement: Something unreadable at a shard's path fails the rule; it is not an absent shard.
clauses: [deploy-unreadable]
cases:
  folder: {given: [write: {path: <alpha.shard>/keep, text: ""}]}
  dangling-link: {given: [link: {path: <alpha.shard>, to: unmounted.json}]}
steps:
  - rule: {name: alpha, platforms: [sentinel_one]}
  - <given>
  - deploy: {expect: {exit: 1}}
