suite: openwop
id: explore.openwop.seed-1.walk-1
requirement: "Each step of this walk gets an answer that the contract allows."
walk:
  - {do: transition, version: candidate, transition: promote, channel: side}
  - {do: transition, version: candidate, transition: promote, as: low-scope}
