suite: opentide
id: opentide.migrate.ignored
requirement: Migration into ignored state exits 1, edits nothing, and names the ignore source and its replacement.
clauses: [migrate-ignored, ignored-semantics]
defaults: {text: ".opentide/states/\n", or: []}
cases:
  gitignore: {path: .gitignore, source: .gitignore}
  info-exclude: {path: .git/info/exclude, source: info/exclude}
  global-file:
    path: ~/.config/git/ignore
    text: "**/states/\n"
    source: git/ignore
    or:
      - exit: 1
        codes: [deployment_state_ignored]
        prints: ["**/states/", sharing.jsonl]
        note: The message names the pattern, but not the file outside the repository that holds it.
  this-shard: {path: .gitignore, text: "<alpha.uuid>.json\n", source: .gitignore}
steps:
  - write: {path: <path>, text: <text>}
  - rule: {name: alpha, legacy: {sentinel_one: {"rule_id::acme": 48620011}}}
  - migrate:
      expect: {exit: 1, codes: [deployment_state_ignored], prints: [<source>, sharing.jsonl]}
      or: <or>
