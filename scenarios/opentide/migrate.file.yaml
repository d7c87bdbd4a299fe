suite: opentide
id: opentide.migrate.file
requirement: Migration removes the legacy lines and leaves every other byte of the file.
clauses: [migrate-edit]
defaults: {file: null, uuid: null, status: null, replace: [], lines: "rule_id::acme: 48620011"}
cases:
  crlf: {replace: [["\n", "\r\n"]]}
  byte-order-mark: {replace: [["# Kept", "\uFEFF# Kept"]]}
  no-final-newline: {replace: [["\"Login\"\n", "\"Login\""]]}
  comments-around:
    lines: "rule_id_bundle:\n  acme: 48620011"
    replace: [["one::1.0\n", "one::1.0\n\n    # Before.\n"], ["    status:", "    # After.\n\n    status:"]]
  flow-value: {lines: "rule_id_bundle: {acme: 48620011}"}
  quoted-key: {lines: "'rule_id::acme': 48620011"}
  line-separator: {replace: [[A probe, "A\u2028probe"]]}
  lookalikes:
    requirement: Migration leaves the same words alone below a block's root and inside text.
    clauses: [migrate-collect]
    replace: [["      single_event:\n", "      rule_id: {globex: 7}\n      note: |\n        rule_id::globex: 8\n      single_event:\n"]]
  padded-tenant:
    requirement: A migrated tenant's name is stored without its surrounding whitespace.
    clauses: [shard-tenant]
    lines: "rule_id_bundle:\n  ' acme ': 48620011"
  uppercase-uuid:
    requirement: A rule whose uuid is written in capitals migrates into the lowercase shard.
    clauses: [shard-name]
    uuid: <alpha.UUID>
  yml: {requirement: Migration reads `.yml` files., clauses: [migrate-scan], file: alpha.yml}
  subfolder: {requirement: Migration reads rules at any depth., clauses: [migrate-scan], file: windows/old/alpha.yaml}
  retired: {requirement: Migration moves the ids of retired rules too., clauses: [migrate-scan], status: REMOVED}
steps:
  - rule:
      name: alpha
      file: <file>
      uuid: <uuid>
      status: <status>
      platforms: [sentinel_one]
      legacy: {sentinel_one: <lines>}
      replace: <replace>
  - migrate:
      expect: {exit: 0, migrated: [alpha], shards: {alpha: {sentinel_one: {acme: "48620011"}}}}
