suite: opentide
id: opentide.mcp.resets
requirement: One failed MCP `deploy_rule` does not make the next call fail.
clauses: [mcp-deploy]
steps:
  - rule: {name: alpha}
  - rule: {name: bravo}
  - write: {path: <alpha.shard>, text: "{"}
  - mcp:
      tools:
        - tool: deploy_rule
          arguments: {uuid: <alpha.uuid>, platform: sentinel_one, dry_run: false}
          failed: true
        - tool: deploy_rule
          arguments: {uuid: <bravo.uuid>, platform: sentinel_one, dry_run: false}
          failed: false
      expect: {calls: [create bravo sentinel_one]}
