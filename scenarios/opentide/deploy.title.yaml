suite: opentide
id: opentide.deploy.title
requirement: A remote rule is found through its shard, never through its title.
clauses: [deploy-no-search]
defaults: {status: PRODUCTION, given: [], calls: [], codes: []}
cases:
  namesake: {calls: [create alpha]}
  namesake-retired: {status: REMOVED, codes: [external_id_missing]}
  renamed:
    given: [rule: {name: alpha, title: former}, bind: {rule: alpha}]
    calls: [update alpha]
steps:
  - stray: alpha
  - <given>
  - rule: {name: alpha, status: <status>}
  - deploy: {expect: {exit: 0, calls: <calls>, codes: <codes>}}
