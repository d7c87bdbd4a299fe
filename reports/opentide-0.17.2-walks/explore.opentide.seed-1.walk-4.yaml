suite: opentide
id: explore.opentide.seed-1.walk-4
requirement: "Each step of this walk gets an answer that the contract allows."
walk:
  - {rule: {name: alpha, platforms: [crowdstrike, splunk], status: PRODUCTION, legacy: {splunk: {"rule_id::acme": "48620011"}}}}
  - {validate: {}}
