suite: opentide
id: opentide.deploy.missing
requirement: Retiring a rule that has no binding calls no vendor, warns with `external_id_missing` and exits 0.
clauses: [deploy-missing, deploy-exit]
each_platform: true
cases:
  disable: {status: DISABLED}
  delete: {status: REMOVED}
steps:
  - rule: {name: alpha, platforms: [<platform>], status: <status>}
  - deploy: {expect: {exit: 0, codes: [external_id_missing]}}
