suite: opentide
id: team.second-tenant
requirement: Adding a tenant creates the rule there and leaves the first tenant's id alone.
steps:
  # A valid rule, with a block for each platform that is named.
  - rule: {name: alpha, platforms: [sentinel_one]}
  # It was deployed before: the mock tenant `acme` has it, and a shard holds its id.
  - bind: {rule: alpha}
  - tenants: [acme, globex]
  - deploy:
      # Any other vendor write fails the scenario, and so does a shard that does not match the
      # vendor's replies. Leave `expect` out to have the suite's model judge the command.
      expect:
        exit: 0
        calls: [update alpha sentinel_one acme, create alpha sentinel_one globex]
