# One vendor's agent writes a change and another's reviews it. A rejection goes back to the author, and only approved work is merged.
#
#   claude-flow run examples/implement-and-review.yaml --param goal="Add a --quiet flag"
#
# With only one agent CLI, add --runtime claude or --runtime codex.
name: implement-and-review
description: Write a change, have a second vendor review it, and merge it

variables:
  goal: ""
  check: go test ./...
  reviewer: codex

tasks:
  - id: has-goal
    command: test -n "$goal" || { echo 'give a goal with --param goal="…"' >&2; exit 1; }

  - id: implement
    depends: [has-goal]
    runtime: claude
    description: ${goal}
    verify: ['sh -ec "$check"']
    review: ${reviewer}
    retries: 3
    merge: true
