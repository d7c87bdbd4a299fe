suite: opentide
id: opentide.legacy.path
requirement: A legacy key is refused on every path that can reach a vendor.
clauses: [legacy-paths]
defaults:
  {tenants: [acme], status: PRODUCTION, dry_run: null, platform: null, changed: null, run: null, ci: null, args: []}
cases:
  dry-run: {dry_run: true}
  same-platform: {platform: sentinel_one}
  other-platform: {platform: crowdstrike}
  skip-unconfigured: {args: [--skip-unconfigured]}
  skip-unconfigured-no-tenant: {args: [--skip-unconfigured], tenants: []}
  preview: {run: preview, status: STAGING}
  production-job: {ci: github-push, changed: true}
  persist-flag: {args: [--persist-state-externally]}
steps:
  - tenants: <tenants>
  - rule: {name: alpha, status: <status>, legacy: {sentinel_one: {"rule_id::acme": 48620011}}}
  - rule: {name: bravo, status: DESIGN}
  - deploy:
      dry_run: <dry_run>
      platform: <platform>
      changed: <changed>
      run: <run>
      ci: <ci>
      args: <args>
      expect: {exit: 1, codes: [external_id_in_rule]}
