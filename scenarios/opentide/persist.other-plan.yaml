suite: opentide
id: opentide.persist.other-plan
requirement: In CI a plan other than PRODUCTION creates nothing, whichever rules it selects.
clauses: [persist-ci]
dialect: plan
cases:
  always: {run: always}
  manual: {run: manual}
  debug: {run: debug}
steps:
  - rule: {name: alpha}
  - deploy: {run: <run>, ci: gitlab-push, expect: {exit: any}}
