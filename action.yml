name: funge check
description: Lint Befunge-93 and Funge-98 programs, and report the findings as annotations.
branding:
  icon: grid
  color: purple

inputs:
  args:
    description: Paths and flags for `funge check`, separated by white space.
    default: ""
  sarif:
    description: A file to write the findings to as SARIF, as well.
    default: ""

runs:
  using: composite
  steps:
    - id: release
      name: Download the release
      shell: bash
      env:
        # A composite action can read this in `env`, but not in `run`.
        REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/packaging/download"
    - id: cache
      if: steps.release.outputs.installed != 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/funge
        key: ${{ steps.release.outputs.key }}
    - id: build
      name: Build funge
      if: steps.release.outputs.installed != 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        cargo install --locked --path . --root "$RUNNER_TEMP/funge"
    # Saved explicitly, because `actions/cache` itself saves only if the whole job succeeds.
    - if: steps.build.outcome == 'success'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/funge
        key: ${{ steps.release.outputs.key }}
    - name: Check
      shell: bash
      env:
        ARGS: ${{ inputs.args }}
        SARIF: ${{ inputs.sarif }}
      run: |
        echo "$RUNNER_TEMP/funge/bin" >> "$GITHUB_PATH"
        # Split without expanding, so that an input cannot run commands.
        set -f
        set -- $ARGS
        if [ -n "$SARIF" ]; then
          "$RUNNER_TEMP/funge/bin/funge" check --format sarif "$@" > "$SARIF" || true
        fi
        "$RUNNER_TEMP/funge/bin/funge" check --format github "$@"
