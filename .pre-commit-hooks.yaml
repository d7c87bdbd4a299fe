- id: shakedown-validate
  name: shakedown validate
  description: Lint the OpenTide objects, shards and configuration that a commit changes.
  entry: shakedown validate --strict
  language: rust
  files: (^|/)(objects/(rules|objectives|threats)/.*\.(?i:ya?ml)|\.opentide/states/deployment/.*\.(?i:json)|\.opentide/configurations/.*\.toml)$
  require_serial: true
