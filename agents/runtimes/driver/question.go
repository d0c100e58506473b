package driver

import (
	"context"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/tasks"
)

// QuestionRecorded is what an agent is told once it has asked.
const QuestionRecorded = "Your question is recorded. End your turn now, and do not guess: your work is kept, and you will be resumed with the answer."

// PassOnQuestions records what an agent has asked with its CLI's own tool, and returns the text to give it as that tool's result.
func PassOnQuestions(ctx context.Context, job agents.Job, questions ...tasks.Question) string {
	if job.Question == nil {
		return "Nobody can answer a question here. Say in your answer what you would have asked."
	}
	var joined tasks.Question
	if len(questions) == 1 {
		joined = questions[0]
	} else {
		var lines []string
		for _, q := range questions {
			lines = append(lines, q.String())
		}
		joined.Text = strings.Join(lines, "\n")
	}
	if err := job.Question(ctx, joined); err != nil {
		return "Your question was not recorded: " + err.Error()
	}
	return QuestionRecorded
}
