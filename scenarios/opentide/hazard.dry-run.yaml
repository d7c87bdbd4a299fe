suite: opentide
id: opentide.hazard.dry-run
requirement: A dry run calls no vendor and writes nothing, even when a real run would be refused.
clauses: [deploy-selection]
steps:
  - rule: {name: alpha}
  - rule: {name: bravo}
  - write: {path: <bravo.shard>, text: "{"}
  - deploy:
      dry_run: true
      expect: {codes: [deployment_state_shape]}
      or: [note: The dry run said nothing of a broken shard that will fail the real one.]
