suite: opentide
id: opentide.setup.gitignore
requirement: Setup ignores the sharing cache and not the shards.
clauses: [setup-ignore]
cases:
  new: {given: [], ignored: {.opentide/states/sharing.jsonl: true, <alpha.shard>: false}}
  existing:
    requirement: Setup does not rewrite an existing `.gitignore`.
    given: [write: {path: .gitignore, text: "# Ours.\n.opentide/states/\n"}]
    ignored: {}
steps:
  - <given>
  - setup: {args: [repo, --yes], expect: {exit: 0, ignored: <ignored>}}
