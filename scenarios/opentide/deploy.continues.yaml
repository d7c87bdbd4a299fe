suite: opentide
id: opentide.deploy.continues
requirement: After a rule is refused the others still run, and the exit status is 1 only for an error.
clauses: [deploy-continues, deploy-exit]
defaults: {exit: 1, ci: null, run: null, status: PRODUCTION}
cases:
  legacy-key:
    given: [rule: {name: bravo, legacy: {sentinel_one: {"rule_id::acme": 48620011}}}]
    code: external_id_in_rule
  broken-shard:
    given: [rule: {name: bravo}, write: {path: <bravo.shard>, text: "{"}]
    code: deployment_state_shape
  missing-id:
    given: [rule: {name: bravo, status: REMOVED}]
    code: external_id_missing
    exit: 0
  ignored:
    given: [rule: {name: bravo}, write: {path: .gitignore, text: ".opentide/states/\n"}]
    code: deployment_state_ignored
  unpersisted:
    given: [rule: {name: bravo, status: STAGING}]
    status: STAGING
    run: preview
    ci: github-push
    code: deployment_state_unpersisted
steps:
  - rule: {name: alpha, status: <status>}
  - rule: {name: charlie, status: <status>}
  - bind: {rule: alpha}
  - bind: {rule: charlie}
  - <given>
  - deploy:
      run: <run>
      ci: <ci>
      expect: {exit: <exit>, calls: [update alpha, update charlie], codes: [<code>]}
