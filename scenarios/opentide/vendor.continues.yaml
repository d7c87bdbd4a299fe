suite: opentide
id: opentide.vendor.continues
requirement: A vendor's failure on one rule does not stop the others.
clauses: [deploy-continues, deploy-create-failed]
cases:
  rejected: {answer: 400}
  not-found: {answer: 404}
  throttled: {answer: 429}
  unavailable: {answer: 503}
  dropped: {answer: drop}
  no-id: {answer: empty}
steps:
  # In either order of files, a healthy rule comes after the failing one.
  - rule: {name: alpha}
  - rule: {name: bravo, platforms: [sentinel_one]}
  - rule: {name: charlie}
  - deploy:
      trouble: [{action: create, rule: bravo, answer: <answer>}]
      expect: {exit: failure, calls: [create alpha, create bravo, create charlie]}
