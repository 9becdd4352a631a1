name: Poing
description: Turn review comments, issues and failing checks into tested commits.
branding:
  icon: check-circle
  color: green

inputs:
  github-token:
    description: The token that reads, pushes and comments. What the default one pushes starts no workflow.
    default: ${{ github.token }}
  provider:
    description: The model service. By default, the first one whose key is in the step's environment.
    default: ""
  model:
    description: The provider's model. By default, the one in poing.json or the provider's own.
    default: ""
  api-base:
    description: The provider's address, in place of the vendor's. It needs provider.
    default: ""

outputs:
  status:
    description: fixed, partial, untested, clean, failed, handed-over, answered, verified, rejected, stopped, ignored or error.
    value: ${{ steps.poing.outputs.status }}
  commit:
    description: The commit that was pushed, if any.
    value: ${{ steps.poing.outputs.commit }}
  url:
    description: The pull request or issue that holds the result.
    value: ${{ steps.poing.outputs.url }}

runs:
  using: composite
  steps:
    # Go fetches the release that go.mod names, and leaves the workflow's own on the PATH.
    - name: Build Poing
      shell: bash
      working-directory: ${{ github.action_path }}/../..
      env:
        CGO_ENABLED: "0"
        GOTOOLCHAIN: auto
      run: |
        if ! command -v go >/dev/null; then
          echo "::error::Poing is built with Go 1.21 or later: add actions/setup-go before this step."
          exit 1
        fi
        go build -trimpath -ldflags="-s -w" -o "$RUNNER_TEMP/poing" ./cmd/poing

    # Ubuntu 24.04 keeps user namespaces from programs that have no AppArmor profile.
    - name: Prepare the sandbox
      shell: bash
      run: |
        if ! command -v bwrap >/dev/null; then
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
        fi
        if [ "$RUNNER_ENVIRONMENT" = github-hosted ] && [ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ]; then
          sudo sysctl -q kernel.apparmor_restrict_unprivileged_userns=0
        fi

    - name: Run Poing
      id: poing
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.github-token }}
        POING_PROVIDER: ${{ inputs.provider }}
        POING_MODEL: ${{ inputs.model }}
        POING_API_BASE: ${{ inputs.api-base }}
      run: exec "$RUNNER_TEMP/poing" event
