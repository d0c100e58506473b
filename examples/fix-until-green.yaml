# Has an agent mend the tests if they fail, and merges its work once they pass.
#
#   claude-flow run examples/fix-until-green.yaml --param check="npm test"
name: fix-until-green
description: Mend the failing tests, and merge the fix

variables:
  check: go test ./...

settings:
  budget: {usd: 10}

tasks:
  - id: test
    workspace: worktree # what is committed, which is what the agent will see
    command: sh -ec "$check" 2>&1
    allowFailure: true

  - id: fix
    depends: [test]
    condition: test.status == "failed"
    description: |
      `${check}` fails. Find the cause and mend it. Do not weaken or delete a test.
    verify: ['sh -ec "$check"']
    retries: 4
    merge: true
