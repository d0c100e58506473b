package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
)

func (a *app) answerTask() *cobra.Command {
	return messageCommand(methodCommand[tools.MessageInput, taskResult]{
		use: `answer ID "TEXT"`, short: "Answer an agent's question, and let it go on", method: "tasks/answer", example: `  claude-flow tasks answer 7QK2MD "SQLite, since it must run offline"`,
		complete: byPosition(a.taskIDsWhere([]tasks.Status{tasks.Pending}, func(t tasks.Task) bool { return t.Question != nil })),
	}).build(a)
}

func (a *app) tellTask() *cobra.Command {
	return messageCommand(methodCommand[tools.MessageInput, taskResult]{
		use: `tell ID "TEXT"`, short: "Give a message to the agent of a task that runs or waits", method: "tasks/tell", example: `  claude-flow tasks tell 7QK2MD "keep the old flag working"`,
		complete: byPosition(a.taskIDs(unfinishedStatuses...)),
	}).build(a)
}

// messageCommand takes all the words after the id as the text.
func messageCommand(m methodCommand[tools.MessageInput, taskResult]) methodCommand[tools.MessageInput, taskResult] {
	m.args, m.positional, m.jsonValue = cobra.MinimumNArgs(2), []string{"taskId", "text"}, taskOf
	m.parseArgs = func(in *tools.MessageInput, args []string) error {
		in.TaskID, in.Text = args[0], strings.Join(args[1:], " ")
		return nil
	}
	m.print = func(out taskResult) {
		printTaskLine(out)
		note("To follow it: %s", followCommand(out.Task.ID))
	}
	return m
}

func (a *app) askQuestion() *cobra.Command {
	return methodCommand[tools.AskInput, tools.Recorded]{
		use: `ask "QUESTION" ["OPTION"...]`, short: "As a task's agent, ask a question, and be resumed with the answer", method: "tasks/ask", args: cobra.MinimumNArgs(1),
		example: `  claude-flow tasks ask "Which database?" Postgres SQLite`, positional: []string{"question", "options"},
		parseArgs: func(in *tools.AskInput, args []string) error {
			in.Question, in.Options = args[0], args[1:]
			return nil
		},
		print: func(out tools.Recorded) { note("%s", out.Next) },
	}.build(a)
}

func (a *app) giveUp() *cobra.Command {
	return methodCommand[tools.GiveUpInput, tools.Recorded]{
		use: `give-up "REASON"`, short: "As a task's agent, say that it cannot be done as it is stated", method: "tasks/giveUp",
		example: `  claude-flow tasks give-up "the test demands both orders at once"`, positional: []string{"reason"},
		print: func(out tools.Recorded) { note("%s", out.Next) },
	}.build(a)
}

func (p indented) question(q tasks.Question) {
	for line := range strings.Lines(q.Text) {
		p.line("%s", escapeUnprintable(strings.TrimRight(line, "\r\n")))
	}
	for _, option := range q.Options {
		p.line("  - %s", escapeUnprintable(oneLine(option)))
	}
}

// showQuestion prints a question under the name of the task that asks it.
func showQuestion(ctx context.Context, source caller, file *os.File, held tasks.Held) {
	name := "Task"
	if t, err := getTask(ctx, source, held.TaskID); err == nil {
		name = oneLine(t.Label())
	}
	printLine(file, "\n%s (%s) %s", bold.of(name), store.ShortID(held.TaskID), yellow.of("asks"))
	indented{file, "  "}.question(*held.Question)
}

func answerCommand(taskID string) string {
	return "claude-flow tasks answer " + store.ShortID(taskID) + ` "TEXT"`
}

// askForAnswer puts an agent's question to the person at the terminal. It reports whether they left it waiting.
func askForAnswer(ctx context.Context, source caller, held tasks.Held) (left bool, err error) {
	answer, _ := ask(ctx, "Your answer, or nothing to leave it waiting: ")
	if answer == "" {
		return ctx.Err() == nil, nil
	}
	return false, source.Call(context.WithoutCancel(ctx), "tasks/answer", tools.MessageInput{TaskRef: tools.TaskRef{TaskID: held.TaskID}, Text: answer}, nil)
}

func printMessages(messages []tasks.Message) {
	if len(messages) > 0 {
		say("\n%s", bold.of("Messages"))
	}
	for _, m := range messages {
		what := string(m.Kind) + " from " + m.By
		switch m.Kind {
		case tasks.Asked:
			what = "question of its agent"
		case tasks.ChildAsked:
			what = "question of a child"
		}
		say("  %s", faint.of(what+", "+relativeTime(m.At).text))
		indented{os.Stdout, "    "}.question(tasks.Question{Text: text.Head(m.Text, 2000)})
	}
}
