suite: opentide
id: opentide.mcp.refused
requirement: MCP `deploy_rule` answers `failed` for a refused rule, and calls no vendor.
clauses: [mcp-deploy]
cases:
  legacy-key:
    clauses: [mcp-deploy, legacy-paths]
    given: [rule: {name: alpha, legacy: {crowdstrike: {rule_id_bundle: {acme: f00dfeed}}}}]
  broken-shard: {given: [write: {path: <alpha.shard>, text: "{"}]}
  ignored: {given: [write: {path: .gitignore, text: ".opentide/states/\n"}]}
steps:
  - rule: {name: alpha}
  - <given>
  - mcp:
      tools:
        - tool: deploy_rule
          arguments: {uuid: <alpha.uuid>, platform: sentinel_one, dry_run: false}
          failed: true
