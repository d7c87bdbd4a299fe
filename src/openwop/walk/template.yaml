suite: openwop
id: local.paused-version-cannot-be-rolled-back
requirement: A paused version cannot be rolled back until it is resumed.
# The model judges every answer, the list after it, the management run and the traffic.
# `expect` also insists on a status. A version is named by its part in the walk.
walk:
  - { do: transition, version: candidate, transition: promote, toState: test, expect: 200 }
  - { do: transition, version: candidate, transition: promote, toState: staged, expect: 200 }
  - { do: transition, version: candidate, transition: promote, channel: stable, expect: 200 }
  - { do: transition, version: stable, transition: pause, expect: 200 }
  - { do: transition, version: stable, transition: rollback, expect: 409 }
  - { do: transition, version: stable, transition: promote, expect: 200 }
  - { do: transition, version: stable, transition: rollback, reason: incident, expect: 200 }
  - { do: run }
