suite: opentide
id: opentide.hazard.deploy
requirement: Input that the contract does not foresee costs no other rule its id.
clauses: [deploy-continues]
cases:
  shared-uuid:
    given: [rule: {name: charlie, uuid: <bravo.uuid>, platforms: [sentinel_one]}]
    harm: Two files with one uuid were both created, so one of the remote rules has no binding.
    harmless: [maybe create bravo]
  repeated-key:
    given:
      - write:
          path: <bravo.shard>
          text: >-
            {"object_uuid": "<bravo.uuid>", "schema": "deployment.state::1.0", "platforms":
            {"sentinel_one": {"acme": "48620011"}, "sentinel_one": {"globex": "48620012"}}}
    harm: A repeated key in a shard hid a binding, and the rule was created again.
    harmless: []
  old-platforms-map:
    given:
      - rule:
          name: bravo
          platforms: [sentinel_one]
          replace: [["configurations:", "platforms:\n  sentinel_one:\n    rule_id::acme: 48620011\nconfigurations:"]]
    harm: A legacy key under the old `platforms` map was overlooked, and the rule was created again.
    harmless: []
steps:
  - rule: {name: alpha, platforms: [sentinel_one]}
  - rule: {name: bravo, platforms: [sentinel_one]}
  - <given>
  - deploy:
      expect: {calls: [maybe create alpha, <harmless>]}
      or:
        - calls: [maybe create alpha, any bravo, any charlie]
          unchecked: [bravo]
          note: <harm>
