# Copy this to .github/workflows/poing.yml, and name your copy of Poing under "uses".
name: Poing

on:
  issue_comment:
    types: [created]
  pull_request_review:
    types: [submitted]
  pull_request_review_comment:
    types: [created]
  issues:
    types: [labeled] # add "opened", here and below, for auto_work_on_issues

permissions: {}

jobs:
  poing:
    # This only saves runner time. Poing itself reads the command and checks for write access.
    if: >-
      github.event.sender.type != 'Bot' && (
        github.event.label.name == 'auto-fix' || github.event.label.name == 'poing-work' ||
        contains(github.event.comment.body || github.event.review.body, '/fix') ||
        contains(github.event.comment.body || github.event.review.body, '/work') ||
        contains(github.event.comment.body || github.event.review.body, '@poing-ai')
      )
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    concurrency: poing-${{ github.event.issue.number || github.event.pull_request.number }}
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
