suite: opentide
id: opentide.persist.allowed
requirement: The production job may create.
clauses: [persist-ci]
defaults: {run: null, status: PRODUCTION, persist: null, changed: null}
cases:
  github: {ci: github-push, changed: true}
  gitlab: {ci: gitlab-push, changed: true}
  azure: {ci: azure-push, changed: true}
  both-strategies: {dialect: strategy, ci: github-push, run: full}
  flag-on-request:
    requirement: "`--persist-state-externally` lets any CI run create."
    clauses: [persist-flag]
    ci: gitlab-merge-request
    run: preview
    status: STAGING
    persist: true
  flag-on-push:
    requirement: "`--persist-state-externally` lets any CI run create."
    clauses: [persist-flag]
    ci: azure-push
    run: preview
    status: STAGING
    persist: true
steps:
  - rule: {name: alpha, status: <status>}
  - deploy:
      run: <run>
      ci: <ci>
      changed: <changed>
      persist_state_externally: <persist>
      expect: {exit: 0, calls: [create alpha]}
