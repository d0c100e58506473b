# One vendor's agent writes a change and another's reviews it. What the review asks for is done before the work is merged.
#
#   claude-flow run examples/implement-and-review.yaml --param goal="Add a --quiet flag"
#
# With only one agent CLI, add --runtime claude or --runtime codex.
name: implement-and-review
description: Write a change, have a second vendor review it, and merge it

variables:
  goal: ""
  check: go test ./...

agents:
  - {id: author, type: implementer, runtime: claude}
  - id: reviewer
    runtime: codex
    systemPrompt: You review code. Look for defects and missing tests, and not for matters of taste. Change no file.

tasks:
  - id: has-goal
    command: test -n "$goal" || { echo 'give a goal with --param goal="…"' >&2; exit 1; }

  - id: implement
    depends: [has-goal]
    assignTo: author
    description: ${goal}
    verify: ['sh -c "$check"']

  - id: review
    depends: [implement]
    assignTo: reviewer
    description: |
      Review the change that `git diff ${implement.changes.from}` shows. Its goal was: ${goal}
      Set approved to true or false, and comments to what must change.
    output: [approved, comments]

  - id: revise
    depends: [review]
    condition: "!review.approved"
    assignTo: author
    description: |
      Deal with these review comments on your change: ${review.comments}
    verify: ['sh -c "$check"']

  # It starts from all the work before it, whether or not there was a revision.
  - id: land
    depends: [revise]
    command: "true"
    verify: ['sh -c "$check"']
    merge: true
