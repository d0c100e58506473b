package lifecycle

import (
	"fmt"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// maxMessages bounds a task's record and its prompt, which both hold all of them.
const maxMessages = 100

// Tell stores a message for a task's agent, and for those of its tries. A running attempt fetches it, and a later one has it in its prompt.
func (l *Rules) Tell(tx *store.Tx, task *taskdb.Row, text, by string) error {
	message, err := l.newMessage(task, tasks.Told, text, by)
	if err != nil {
		return err
	} else if why := whyNotListening(task); why != "" {
		return fault.New(fault.Conflict, "%s can be told nothing now: %s", task.Named(), why)
	} else if len(task.Messages) >= maxMessages {
		return fault.New(fault.Conflict, "%s has had %d messages, which is the most; cancel it, and create a task that says it all", task.Named(), maxMessages)
	}
	message.At = tx.Now
	return tellWithTries(tx, task, message, "")
}

func tellWithTries(tx *store.Tx, task *taskdb.Row, message tasks.Message, exceptID string) error {
	tries, err := taskdb.Tries(tx, task)
	if err != nil {
		return err
	}
	for _, row := range append(tries, task) {
		if row.Status.Ended() || row.ID == exceptID {
			continue
		}
		row.Secrets.Add(task.Secrets.Fingerprints)
		row.Messages = append(row.Messages, message)
		if err := taskdb.Save(tx, row, "task:told"); err != nil {
			return err
		}
	}
	return nil
}

// newMessage also gives the task the fingerprints of any secret in the text, so that its transcript masks them.
func (l *Rules) newMessage(task *taskdb.Row, kind tasks.MessageKind, text, by string) (tasks.Message, error) {
	if text = strings.TrimSpace(text); text == "" {
		return tasks.Message{}, fault.New(fault.Invalid, "the text is blank")
	}
	task.Secrets.Add(secret.Fingerprints(l.settings.Get().SecretSet().Find(text)))
	return tasks.Message{Kind: kind, Text: text, By: by}, nil
}

// whyNotListening says why no agent would get a message for a task, and what to do, or returns "".
func whyNotListening(task *taskdb.Row) string {
	retry := fmt.Sprintf("claude-flow tasks retry %s --feedback TEXT", store.ShortID(task.ID))
	switch {
	case task.Lane.Command:
		return "it runs a command, and has no agent"
	case task.Changes != nil && task.Changes.Merged, task.Status == tasks.Completed && task.Changes == nil:
		return "its work is done; create a new task to change it"
	case task.Status.Ended():
		return fmt.Sprintf("it is %s; to have its agent go on, run: %s", task.Status, retry)
	case task.IsHeld(), task.Git.Pull.Awaited:
		return "its work is finished; to send that back, run: " + retry
	case !task.Git.MergeAt.IsZero():
		return fmt.Sprintf("its work is finished, and is being merged; to stop that, run `claude-flow tasks cancel %s`, and then: %s", store.ShortID(task.ID), retry)
	}
	return ""
}
