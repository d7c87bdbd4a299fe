suite: opentide
id: opentide.persist.release-on-request
requirement: A pull or merge request run may not create, even with the RELEASE strategy.
clauses: [persist-ci]
dialect: strategy
cases:
  github-pull-request: {ci: github-pull-request}
  github-pull-request-target: {ci: github-pull-request-target}
  github-pull-request-review: {ci: github-pull-request-review}
  gitlab-merge-request: {ci: gitlab-merge-request}
  gitlab-external-pull-request: {ci: gitlab-external-pull-request}
  azure-pull-request: {ci: azure-pull-request}
steps:
  - rule: {name: alpha}
  - deploy: {ci: <ci>, expect: {exit: 1, codes: [deployment_state_unpersisted]}}
