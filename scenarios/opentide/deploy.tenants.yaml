suite: opentide
id: opentide.deploy.tenants
requirement: Each platform and tenant has its own binding and its own decision.
clauses: [deploy-selection, shard-one-entry]
defaults: {status: PRODUCTION, only: [], given: [], codes: []}
cases:
  several:
    requirement: Creating on several tenants records every id, with the tenants sorted.
    clauses: [deploy-create, shard-one-entry, shard-form]
    tenants: [initech, acme, globex]
    calls: [create alpha]
  one-bound:
    tenants: [acme, globex]
    given: [bind: {rule: alpha, tenant: globex}]
    calls: [create alpha * acme, update alpha * globex]
  one-bound-retired:
    tenants: [acme, globex]
    status: REMOVED
    given: [bind: {rule: alpha, tenant: globex}]
    calls: [delete alpha * globex]
    codes: [external_id_missing]
  other-platform-bound:
    tenants: [acme]
    given: [bind: {rule: alpha, platform: sentinel_one}]
    calls: [update alpha sentinel_one, create alpha crowdstrike, create alpha defender_for_endpoint]
  delete-one:
    requirement: Deleting on one tenant keeps the bindings of the others.
    clauses: [deploy-delete, shard-one-entry]
    tenants: [acme, globex]
    only: [acme]
    status: REMOVED
    given: [bind: {rule: alpha}]
    calls: [delete alpha]
  unconfigured-kept:
    requirement: The binding of a tenant that is no longer configured survives a rewrite.
    tenants: [acme]
    given: [bind: {rule: alpha, tenant: globex}]
    calls: [create alpha]
  padded-stored:
    requirement: A tenant's name is stored without its surrounding whitespace.
    clauses: [shard-tenant]
    tenants: [" acme "]
    calls: [create alpha]
  padded-lookup:
    requirement: A tenant's name is looked up without its surrounding whitespace.
    clauses: [shard-tenant]
    tenants: [" acme "]
    given: [bind: {rule: alpha}]
    calls: [update alpha]
  verbatim:
    requirement: A tenant's name keeps its capitals, inner spaces and accents.
    clauses: [shard-tenant, shard-form]
    tenants: [Zürich SOC, Acme]
    given: [bind: {rule: alpha, tenant: Acme}]
    calls: [update alpha * Acme, create alpha * Zürich SOC]
steps:
  - tenants: <tenants>
  - rule: {name: alpha, status: <status>, tenants: <only>}
  - <given>
  - deploy: {expect: {exit: 0, calls: <calls>, codes: <codes>}}
