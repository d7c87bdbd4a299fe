suite: opentide
id: opentide.persist.refused
requirement: A CI run other than the production one may not create, and says `deployment_state_unpersisted`.
clauses: [persist-ci, deploy-exit]
defaults: {run: preview, status: STAGING, platforms: []}
cases:
  crowdstrike: {ci: github-pull-request, platforms: [crowdstrike]}
  defender_for_endpoint: {ci: github-pull-request, platforms: [defender_for_endpoint]}
  sentinel_one: {ci: github-pull-request, platforms: [sentinel_one]}
  github-push: {ci: github-push}
  gitlab-push: {ci: gitlab-push}
  gitlab-merge-request: {ci: gitlab-merge-request}
  azure-push: {ci: azure-push}
  azure-pull-request: {ci: azure-pull-request}
  plan-full: {dialect: plan, ci: github-push, run: full, status: PRODUCTION}
steps:
  - rule: {name: alpha, platforms: <platforms>, status: <status>}
  - deploy: {run: <run>, ci: <ci>, expect: {exit: 1, codes: [deployment_state_unpersisted]}}
