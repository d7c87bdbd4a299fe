# A walk is judged step by step by the model, so most steps need no expectation of their own.
# It has two environments. `preview`, the default, starts by requiring the check `lint` and one
# approval, and `production` by requiring two approvals.
suite: openagents
id: my-team.freeze-stops-an-approved-run
requirement: A freeze declared while a run waits stops it, even if it is then approved.
walk:
  - { do: request, by: grant, expect: checking }
  - { do: check, name: lint, expect: waiting_for_approval }
  - { do: policy, set: { frozen: true } }
  - { do: approve, by: maintainer, expect: failed }
