suite: opentide
id: opentide.persist.bound
requirement: A run that cannot persist state still updates, disables and deletes bound rules.
clauses: [persist-bound]
defaults: {run: release, ci: github-pull-request, given: [bind: {rule: alpha}], codes: []}
cases:
  update: {run: preview, status: STAGING, calls: [update alpha]}
  disable: {dialect: strategy, status: DISABLED, calls: [disable alpha]}
  delete: {dialect: strategy, status: REMOVED, calls: [delete alpha]}
  missing:
    requirement: Retiring an unbound rule stays a warning in a run that cannot persist state.
    clauses: [deploy-missing]
    dialect: strategy
    status: REMOVED
    given: []
    calls: []
    codes: [external_id_missing]
steps:
  - rule: {name: alpha, status: <status>}
  - <given>
  - deploy: {run: <run>, ci: <ci>, expect: {exit: 0, calls: <calls>, codes: <codes>}}
