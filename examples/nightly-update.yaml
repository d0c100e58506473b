# Updates the dependencies. An agent is paid only if that breaks the tests. In the morning there is a checked branch to review.
#
#   cp examples/nightly-update.yaml .claude-flow/workflows/
#   claude-flow workflow schedule nightly-update "30 2 * * *"
name: nightly-update
description: Update the dependencies, and mend what that breaks

variables:
  update: go get -u ./... && go mod tidy
  check: go test ./...

settings:
  timeout: 2h
  budget: {usd: 5}

tasks:
  - id: update
    workspace: worktree
    command: sh -c "$update"
    retries: 2

  - id: test
    depends: [update]
    condition: update.changes.files.length > 0
    command: sh -ec "$check" 2>&1
    verify: ['sh -ec "$check"'] # so that merging it runs the check again
    allowFailure: true

  - id: mend
    depends: [test]
    condition: test.status == "failed"
    description: |
      The dependencies were just updated, and now `${check}` fails. Adapt the code to them. Do not go back to older versions.
    verify: ['sh -ec "$check"']
