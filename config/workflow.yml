# Copy this to .github/workflows/oddlane.yml, and put in where you keep oddlane. See docs/actions.md.
name: oddlane

on:
  issue_comment:
    types: [created]
  pull_request:
    types: [opened, reopened, synchronize, ready_for_review]
  merge_group:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read
  issues: write
  pull-requests: write
  statuses: write

# A push cancels the test of the old head. Nightly runs take turns, and each comment has a run of its own.
concurrency:
  group: >-
    oddlane-${{ github.event.comment.id || github.event.pull_request.number ||
    github.event.merge_group.head_sha || 'nightly' }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  handle:
    # A fork's pull request waits for a maintainer to comment `/oddlane run`.
    if: >-
      (github.event_name != 'issue_comment' || contains(github.event.comment.body, '/oddlane')) &&
      (github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository)
    # For the cuda target, name a runner of your own that has a GPU, and take PIP_FIND_LINKS out.
    runs-on: ubuntu-24.04
    env:
      # torch's CPU build is a sixth the size of PyPI's.
      PIP_FIND_LINKS: https://download.pytorch.org/whl/cpu/torch/
    steps:
      # Only for the settings. Never point it at a pull request's head: oddlane fetches what it tests.
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: YOUR-ORGANISATION/oddlane@main
