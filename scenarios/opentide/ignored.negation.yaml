suite: opentide
id: opentide.ignored.negation
requirement: When a negation includes the shards again, a create is either recorded or cautiously refused.
clauses: [ignored-semantics]
steps:
  - write: {path: .gitignore, text: ".opentide/states/*\n!.opentide/states/deployment/\n"}
  - rule: {name: alpha}
  - deploy:
      expect: {exit: 0, calls: [create alpha]}
      or:
        - exit: 1
          codes: [deployment_state_ignored]
          note: The create was refused although Git keeps the shard. That errs on the safe side.
