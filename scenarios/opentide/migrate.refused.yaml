suite: opentide
id: opentide.migrate.refused
requirement: A rule that cannot migrate stays untouched, with its shard, while the others migrate and the run exits 1.
clauses: [migrate-failure, migrate-shape]
defaults:
  platform: sentinel_one
  lines: "rule_id::acme: 48620021"
  uuid: null
  replace: []
  given: []
  codes: [external_id_shape]
cases:
  zero-led: {lines: "rule_id::acme: '048620021'"}
  zero-led-defender: {platform: defender_for_endpoint, lines: "rule_id::acme: '048620021'"}
  signed: {lines: "rule_id::acme: '-48620021'"}
  wordy: {lines: "rule_id::acme: rule-7"}
  boolean: {platform: crowdstrike, lines: "rule_id::acme: true"}
  fraction: {platform: crowdstrike, lines: "rule_id::acme: 4862.5"}
  list: {platform: crowdstrike, lines: "rule_id::acme: [f00dfeed]"}
  null-id: {platform: crowdstrike, lines: "rule_id::acme:"}
  empty-id: {platform: crowdstrike, lines: "rule_id::acme: ''"}
  empty-tenant: {lines: "rule_id_bundle:\n  '': 48620021"}
  not-a-map: {lines: "rule_id: 48620021"}
  one-bad-of-two: {lines: "rule_id_bundle:\n  acme: 48620021\n  globex: rule-7"}
  tenant-twice:
    clauses: [migrate-conflict]
    lines: "rule_id::acme: 48620021\nrule_id_bundle:\n  acme: 48620022"
    codes: [external_id_conflict]
  tenant-twice-same-id:
    clauses: [migrate-conflict]
    lines: "rule_id::acme: 48620021\nrule_id_bundle:\n  acme: 48620021"
    codes: [external_id_conflict]
  shard-disagrees:
    clauses: [migrate-conflict]
    lines: "rule_id::globex: 48620022\nrule_id::acme: 48620021"
    given: [bind: {rule: bravo, platform: sentinel_one}]
    codes: [external_id_conflict]
  broken-shard:
    clauses: [migrate-failure]
    given: [write: {path: <bravo.shard>, text: "{"}]
    codes: [deployment_state_shape]
  uppercase-shard:
    clauses: [migrate-failure, shard-case]
    given:
      - write:
          path: .opentide/states/deployment/<bravo.UUID>.json
          json: {schema: "deployment.state::1.0", object_uuid: <bravo.uuid>, platforms: {crowdstrike: {acme: f00d}}}
    codes: [deployment_state_uuid_mismatch]
  invalid-uuid: {clauses: [migrate-failure], uuid: not-a-uuid, codes: [invalid_uuid]}
  missing-uuid: {clauses: [migrate-failure], replace: [["  uuid: <bravo.uuid>\n", ""]], codes: [invalid_uuid]}
  unparseable: {clauses: [migrate-failure], replace: [["tlp: clear", "tlp: [clear"]], codes: [yaml_parse]}
  unparseable-without-key:
    clauses: [migrate-failure, migrate-scan]
    lines: "enabled: [true"
    codes: [yaml_parse]
  unknown-tag: {clauses: [migrate-failure], lines: "rule_id::acme: !vault rules/bravo", codes: []}
steps:
  - rule: {name: alpha, legacy: {crowdstrike: {"rule_id::acme": a48620011}}}
  - rule: {name: bravo, uuid: <uuid>, legacy: {<platform>: <lines>}, replace: <replace>}
  - rule: {name: charlie, legacy: {crowdstrike: {"rule_id::acme": c48620031}}}
  - <given>
  - migrate:
      expect:
        exit: 1
        codes: <codes>
        migrated: [alpha, charlie]
        shards: {alpha: {crowdstrike: {acme: a48620011}}, charlie: {crowdstrike: {acme: c48620031}}}
