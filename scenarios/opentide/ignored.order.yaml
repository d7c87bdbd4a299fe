suite: opentide
id: opentide.ignored.order
requirement: Ignored state takes its place in the order of the decisions.
clauses: [ignored-create]
defaults: {status: PRODUCTION, run: null, ci: null, persist: null, given: [], calls: [], exit: 1, code: deployment_state_ignored}
cases:
  persist-flag:
    requirement: "`--persist-state-externally` does not lift `deployment_state_ignored`."
    clauses: [persist-flag]
    persist: true
  production-job:
    requirement: The production job may not create into ignored state either.
    ci: gitlab-push
  before-unpersisted:
    requirement: Ignored state is reported ahead of a run that cannot persist.
    status: STAGING
    run: preview
    ci: github-push
  after-missing:
    requirement: Retiring an unbound rule stays a warning while the state is ignored.
    clauses: [deploy-missing]
    status: REMOVED
    exit: 0
    code: external_id_missing
  disable:
    requirement: A bound rule is still disabled while the state is ignored.
    clauses: [ignored-bound]
    status: DISABLED
    given: [bind: {rule: alpha}]
    calls: [disable alpha]
    exit: 0
  shard-exists:
    requirement: A create is refused although the rule's shard is already there, and even tracked.
    given: [bind: {rule: alpha, platform: crowdstrike}, commit: [.opentide]]
    calls: [update alpha crowdstrike]
steps:
  - write: {path: .gitignore, text: ".opentide/states/\n"}
  - rule: {name: alpha, status: <status>}
  - <given>
  - deploy:
      run: <run>
      ci: <ci>
      persist_state_externally: <persist>
      expect: {exit: <exit>, calls: <calls>, codes: [<code>]}
