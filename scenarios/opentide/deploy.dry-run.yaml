suite: opentide
id: opentide.deploy.dry-run
requirement: A dry run calls no vendor and writes no shard.
clauses: [deploy-selection]
each_platform: true
steps:
  - rule: {name: alpha, platforms: [<platform>]}
  - rule: {name: bravo, platforms: [<platform>]}
  - rule: {name: charlie, platforms: [<platform>], status: DISABLED}
  - rule: {name: delta, platforms: [<platform>], status: REMOVED}
  - bind: {rule: bravo}
  - bind: {rule: charlie}
  - bind: {rule: delta}
  - deploy: {dry_run: true, expect: {exit: 0}}
