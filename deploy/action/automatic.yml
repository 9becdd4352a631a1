# For auto_fix and verify_pull_requests. Copy this to .github/workflows/poing-automatic.yml, name your
# copy of Poing under "uses", and keep only the events that your settings need: each one starts a runner.
name: Poing by itself

on:
  workflow_run: # auto_fix, when GitHub Actions fails
    workflows: [CI] # the names of yours
    types: [completed]
  check_suite: # auto_fix, when an App's check fails
    types: [completed]
  status: # auto_fix, when a commit status fails
  push: # auto_fix, when a pull request comes to conflict
    branches: [main]
  pull_request: # verify_pull_requests
    types: [opened, reopened, synchronize]

permissions: {}

jobs:
  poing:
    # This only saves runner time. A fork's pull_request event has no token that may comment.
    if: >-
      github.event_name == 'push' ||
      github.event.pull_request.head.repo.full_name == github.repository ||
      contains(fromJSON('["failure", "timed_out"]'), github.event.workflow_run.conclusion || github.event.check_suite.conclusion || github.event.state)
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    concurrency: poing-${{ github.event.pull_request.number || github.event.workflow_run.head_sha || github.event.check_suite.head_sha || github.event.sha || github.ref }}
    permissions:
      contents: write # push, and resolve threads
      issues: write # comment and react
      pull-requests: write # reply, and open pull requests
      checks: write # read failing checks, and put the evidence on the commit
      actions: read # read a failing job's log
      statuses: read # read failing commit statuses
    steps:
      # Set up the toolchains that your tests need here. No checkout is needed.
      - uses: OWNER/poing/deploy/action@main
        env:
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
