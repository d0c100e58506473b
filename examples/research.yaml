# Splits a topic into questions, has each researched side by side, and writes one report.
#
#   claude-flow run examples/research.yaml --param topic="How should we cache the search index?"
name: research
description: Research a topic from several sides, and write a report

variables:
  topic: What would most improve this project's tests?
  report: research.md

agents:
  - {id: researcher, type: researcher, maxConcurrentTasks: 4}
  - {id: editor, type: analyst}

settings:
  timeout: 1h
  budget: {usd: 10}

tasks:
  - id: plan
    assignTo: editor
    description: |
      List three to six questions that can be researched apart and that together answer: ${topic}
    output: [questions]

  - id: research
    depends: [plan]
    forEach: plan.questions
    assignTo: researcher
    description: |
      Answer this question, with your sources, and change no file: ${item}
    allowFailure: true # a report with a gap is better than none

  - id: write
    depends: [research]
    assignTo: editor
    description: |
      Write a report on "${topic}" from the findings below. Say where they disagree or are missing. Give the report as your whole answer.

  - id: save
    depends: [write]
    workspace: shared
    env: {TEXT: "${write.text}"}
    command: printf '%s\n' "$TEXT" > "$report" && echo "wrote $report"
