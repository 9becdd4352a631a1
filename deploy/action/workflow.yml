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
    # A command starts the text or, after \n in its JSON, a line; so .github/workflows is none.
    if: >-
      github.event.sender.type != 'Bot' && (
        github.event.label.name == 'auto-fix' || github.event.label.name == 'poing-work' ||
        startsWith(github.event.comment.body || github.event.review.body, '/fix') ||
        contains(toJSON(github.event.comment.body || github.event.review.body), '\n/fix') ||
        startsWith(github.event.comment.body || github.event.review.body, '/work') ||
        contains(toJSON(github.event.comment.body || github.event.review.body), '\n/work') ||
        startsWith(github.event.comment.body || github.event.review.body, '/verify') ||
        contains(toJSON(github.event.comment.body || github.event.review.body), '\n/verify') ||
        startsWith(github.event.comment.body || github.event.review.body, '/poing') ||
        contains(toJSON(github.event.comment.body || github.event.review.body), '\n/poing') ||
        contains(github.event.comment.body || github.event.review.body, '@poing-ai') ||
        github.event.review.state == 'changes_requested' && github.event.pull_request.user.type == 'Bot'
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
