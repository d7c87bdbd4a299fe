suite: opentide
id: opentide.deploy.logged
requirement: Each create is logged as `external_id_recorded` with its platform, tenant, id and rule, at the default level.
clauses: [ci-7]
each_platform: true
cases:
  console: {plain: true, ci: github-push}
  json: {plain: false, ci: null}
steps:
  - tenants: [acme, globex]
  - rule: {name: alpha, platforms: [<platform>]}
  - deploy: {plain: <plain>, ci: <ci>, expect: {exit: 0, calls: [create alpha], logged: true}}
