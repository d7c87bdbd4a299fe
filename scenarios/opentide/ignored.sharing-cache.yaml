suite: opentide
id: opentide.ignored.sharing-cache
requirement: Ignoring only the sharing cache, as setup does, does not stop a create.
clauses: [ignored-semantics, setup-ignore]
steps:
  - write: {path: .gitignore, text: "*.pyc\n.opentide/states/sharing.jsonl\n"}
  - rule: {name: alpha}
  - deploy: {expect: {exit: 0, calls: [create alpha]}}
