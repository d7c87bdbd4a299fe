suite: opentide
id: explore.opentide.seed-1.walk-3
requirement: "Each step of this walk gets an answer that the contract allows."
walk:
  - {rule: {name: charlie, platforms: [sentinel_one], status: PRODUCTION}}
  - {rule: {name: bravo, platforms: [sentinel_one], status: PRODUCTION}}
  - {deploy: {trouble: [{answer: 400}]}}
