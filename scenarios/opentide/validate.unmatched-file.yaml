suite: opentide
id: opentide.validate.unmatched-file
requirement: Validation fails when any `--file` matches no object, even if another one does.
clauses: [ci-4]
steps:
  - rule: {name: alpha}
  - validate: {args: [--file, objects/rules/alpha.yaml], expect: {exit: 0}}
  - validate:
      args: [--file, objects/rules/alpha.yaml, --file, objects/rules/absent.yaml]
      expect: {exit: failure}
