suite: opentide
id: opentide.ignored.form
requirement: Every way in which Git can ignore a shard stops a create.
clauses: [ignored-semantics, ignored-create]
defaults: {path: .gitignore, text: ".opentide/states/\n", more: [], env: {}}
cases:
  exact-folder: {text: "/.opentide/states/deployment\n"}
  parent-folder: {text: ".opentide/\n"}
  bare-name: {text: "states\n"}
  double-star: {text: "**/states/\n"}
  folder-contents: {text: ".opentide/states/deployment/*\n"}
  extension: {text: "*.json\n"}
  crlf: {text: "*.pyc\r\n.opentide/states/\r\n"}
  nested-file: {path: .opentide/.gitignore, text: "states/\n"}
  inside-folder: {path: .opentide/states/deployment/.gitignore, text: "*\n"}
  # Git cannot include again what lies inside an excluded folder.
  futile-negation: {text: ".opentide/states/\n!.opentide/states/deployment/\n"}
  overruled-negation: {text: "!.opentide/states/deployment/\n.opentide/states/*\n"}
  info-exclude: {path: .git/info/exclude}
  default-global-file: {path: ~/.config/git/ignore}
  excludes-file:
    path: ~/excludes
    more: [write: {path: ~/.gitconfig, text: "[core]\nexcludesFile = ~/excludes\n"}]
  above-workspace: {layout: subfolder, path: ../.gitignore, text: "detections/.opentide/states/\n"}
  tracked-neighbour: {more: [bind: {rule: bravo}, commit: [.opentide]]}
  byte-order-mark: {text: "\uFEFF.opentide/states/\n"}
  linked-worktree: {layout: worktree, path: ../repo/.git/info/exclude}
  conditional-include:
    path: ~/excludes
    more:
      - write: {path: ~/.gitconfig, text: "[includeIf \"gitdir:repo/\"]\npath = ~/team\n"}
      - write: {path: ~/team, text: "[core]\nexcludesFile = ~/excludes\n"}
  config-from-environment:
    path: ~/excludes
    env: {GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: core.excludesFile, GIT_CONFIG_VALUE_0: ~/excludes}
  precedence:
    path: .git/info/exclude
    text: "*.json\n"
    more: [write: {path: ~/.config/git/ignore, text: "!*.json\n"}]
  this-shard-by-name: {text: "<alpha.uuid>.json\n"}
  this-shard-by-pattern: {text: "*[a-f]-*.json\n"}
steps:
  - rule: {name: alpha, platforms: [sentinel_one]}
  - write: {path: <path>, text: <text>}
  - <more>
  - deploy: {env: <env>, expect: {exit: 1, codes: [deployment_state_ignored]}}
