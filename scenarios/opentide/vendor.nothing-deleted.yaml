suite: opentide
id: opentide.vendor.nothing-deleted
requirement: A delete that the vendor answers without deleting anything touches no other binding.
clauses: [deploy-delete, shard-one-entry]
steps:
  - rule: {name: alpha, platforms: [sentinel_one], status: REMOVED}
  - bind: {rule: alpha, platform: crowdstrike}
  - bind: {rule: alpha}
  - deploy:
      trouble: [{action: delete, answer: empty}]
      expect: {calls: [delete alpha]}
      or:
        - calls: [any alpha]
          note: The binding was dropped although SentinelOne reported that no rule was affected.
