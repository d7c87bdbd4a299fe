suite: opentide
id: opentide.migrate.awkward
requirement: A key that is hard to move safely is refused or moved, and the other rules migrate either way.
clauses: [migrate-failure]
defaults: {given: [], file: null}
cases:
  octal:
    lines: "rule_id::acme: 0123"
    id: "0123"
    harm: An unquoted 0123 was stored as another number, or dropped.
  merge-key:
    lines: "<<: {rule_id_bundle: {acme: b48620021}}"
    id: b48620021
    harm: An id that arrives through a merge key was neither moved nor refused.
  symlink:
    file: ../common/bravo.yaml
    given: [link: {path: objects/rules/bravo.yaml, to: ../common/bravo.yaml}]
    lines: "rule_id::acme: b48620021"
    id: b48620021
    harm: A rule behind a symlink was not migrated in place.
steps:
  - rule: {name: alpha, legacy: {crowdstrike: {"rule_id::acme": a48620011}}}
  - rule: {name: bravo, file: <file>, legacy: {crowdstrike: <lines>}}
  - <given>
  - migrate:
      expect: {exit: 1, migrated: [alpha], shards: {alpha: {crowdstrike: {acme: a48620011}}}}
      or:
        - exit: 0
          migrated: [alpha, bravo]
          shards: {alpha: {crowdstrike: {acme: a48620011}}, bravo: {crowdstrike: {acme: <id>}}}
        - migrated: [alpha]
          shards: {alpha: {crowdstrike: {acme: a48620011}}}
          unchecked: [bravo, objects/rules/bravo.yaml]
          note: <harm>
