name: shakedown
description: Lint an OpenTide workspace, with each finding as an annotation.
inputs:
  workspace:
    description: The folder of the workspace.
    default: .
  arguments:
    description: The options for `shakedown validate`, separated by spaces.
    default: --strict --format github
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.toml Cargo.lock src schemas scenarios -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/shakedown
        key: shakedown-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/shakedown"
    - shell: bash
      env:
        WORKSPACE: ${{ inputs.workspace }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        echo "$RUNNER_TEMP/shakedown/bin" >> "$GITHUB_PATH"
        read -r -a arguments <<< "$ARGUMENTS"
        "$RUNNER_TEMP/shakedown/bin/shakedown" validate --repo "$WORKSPACE" "${arguments[@]}"
