package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// An agent's question, or its giving up, is stored at once and takes effect when its attempt ends.
// A question leaves the task Pending. It goes to the task's parent if that has an agent, and else to the inbox.

const (
	maxQuestion = 8000
	maxOptions  = 10
)

// RecordQuestion stores what the agent under a lease asks. A second question is added to the first.
func (l *Rules) RecordQuestion(tx *store.Tx, lease *taskdb.Lease, q tasks.Question) error {
	if q.Text = strings.TrimSpace(q.Text); q.Text == "" {
		return fault.New(fault.Invalid, "the question is blank")
	}
	return l.endWith(tx, lease, func(task *taskdb.Row) error {
		q.Options = q.Options[:min(len(q.Options), maxOptions)]
		if earlier := task.Dialogue.Asked; earlier != nil && earlier.Text != q.Text {
			q = tasks.Question{Text: earlier.String() + "\n" + q.String()}
		}
		if len(q.String()) > maxQuestion {
			return fault.New(fault.Invalid, "an attempt's questions may have %d bytes in all; ask more briefly", maxQuestion)
		} else if len(task.Messages) >= maxMessages {
			return fault.New(fault.Conflict, "the task has had %d messages, which is the most; finish it, or give up", maxMessages)
		}
		task.Dialogue.Asked, task.Dialogue.GaveUp = &q, ""
		return nil
	})
}

// GiveUp stores that the agent under a lease cannot do its task as it is stated.
func (l *Rules) GiveUp(tx *store.Tx, lease *taskdb.Lease, reason string) error {
	if reason = strings.TrimSpace(reason); reason == "" {
		return fault.New(fault.Invalid, "the reason is blank")
	}
	return l.endWith(tx, lease, func(task *taskdb.Row) error {
		task.Dialogue.Asked, task.Dialogue.GaveUp = nil, reason
		return nil
	})
}

// endWith stores why an agent is about to end its attempt. An external agent's attempt ends at once.
func (l *Rules) endWith(tx *store.Tx, lease *taskdb.Lease, say func(*taskdb.Row) error) error {
	task, err := taskdb.Get(tx, lease.TaskID)
	if err != nil {
		return err
	}
	atWork := lease.Holder == taskdb.Client || lease.Holder == taskdb.Daemon && lease.Answer == nil && !lease.Reviewing && !task.Judging.Recheck
	if !atWork || lease.AgentID == "" || task.Status != tasks.Running {
		return fault.New(fault.Conflict, "only the agent that is working on %s can ask or give up, and not a command, a check or a reviewer", task.Named())
	}
	if err := say(task); err != nil {
		return err
	}
	if err := taskdb.Save(tx, task, "task:progress"); err != nil || lease.Holder != taskdb.Client {
		return err
	}
	outcome := attempt.EndedByQuestion()
	outcome.Usage.Unknown = true
	return l.Settle(tx, task.ID, lease.Attempt, outcome)
}

// followDialogue decides what follows an attempt whose agent gave up or asked, missed a message, or left a child's question unanswered.
// None of these uses up an attempt. It reports whether one of them applied.
func followDialogue(tx *store.Tx, task *taskdb.Row, outcome attempt.Outcome) (applied bool, err error) {
	record := &task.Attempts[len(task.Attempts)-1]
	interrupt := func(why string) {
		record.Outcome, record.Error = "interrupted", &tasks.Error{Kind: tasks.KindInterrupted, Message: why}
		task.Error, task.Verified, task.Judging.Recheck = nil, false, false
	}
	switch d := task.Dialogue; {
	case d.GaveUp != "":
		task.Error = &tasks.Error{Kind: tasks.KindGaveUp, Message: "its agent gave up: " + d.GaveUp}
		record.Outcome, record.Error = "failed", task.Error
		task.Dialogue.GaveUp, task.Message, task.Verified = "", "", false
		return true, end(tx, task, tasks.Failed)
	case d.Asked != nil:
		interrupt("its agent asked a question")
		return true, awaitAnswer(tx, task, *d.Asked)
	case len(task.Choice.Rivals) > 0, task.Lane.Command:
		return false, nil
	case !slices.Contains([]attempt.Kind{attempt.Succeeded, attempt.Held, attempt.SentBack, attempt.Failed, attempt.Asked}, outcome.Kind):
		return false, nil
	case outcome.Kind == attempt.Failed && outcome.Runtime == attempt.RuntimeNotCalled && !record.Recheck && record.Runtime != agents.External:
		return false, nil // it failed before its agent could be told anything, and may do so again
	case task.HasUnread():
		interrupt("a message came that its agent had not been given")
		return true, scheduleRetry(tx, task, 0)
	}
	child, err := taskdb.AskingChild(tx, task)
	if child == nil {
		return false, err
	}
	interrupt("its agent left a child task's question unanswered")
	task.Dialogue.ForChild, task.Dialogue.ApprovalID = child.ID, child.Dialogue.ApprovalID
	return true, awaitAnswer(tx, task, tasks.Question{Text: fmt.Sprintf("For the child task %q: %s", child.MaskedLabel(), child.Question.Text), Options: child.Question.Options})
}

// awaitAnswer makes a running task wait, with no agent, and passes its question on.
func awaitAnswer(tx *store.Tx, task *taskdb.Row, q tasks.Question) error {
	task.Question, task.Dialogue.Asked, task.AssignedAgent = &q, nil, task.Lane.AgentID
	task.Messages = append(task.Messages, tasks.Message{Kind: tasks.Asked, Text: q.String(), By: task.ID, At: tx.Now})
	if task.Dialogue.ApprovalID == "" { // or it is a child's question, which is in the inbox already
		asked, err := askParent(tx, task)
		if err == nil && !asked {
			err = askPerson(tx, task)
		}
		if err != nil {
			return err
		}
	}
	task.Message = text.Head(q.String(), 1000)
	return taskdb.Move(tx, task, tasks.Pending)
}

func askPerson(tx *store.Tx, task *taskdb.Row) error {
	arguments := jsonrpc.Raw(inbox.AgentQuestion{Name: task.MaskedLabel(), Question: *task.Question})
	approval := &inbox.Row{Key: inbox.KeyOf(task.ID, string(inbox.Question), arguments), Approval: inbox.Approval{
		Kind: inbox.Question, Subject: task.ID, Arguments: arguments, RequestedBy: "its agent", TaskID: task.ID,
	}}
	err := insertApproval(tx, approval)
	task.Dialogue.ApprovalID = approval.ID
	return err
}

// askParent gives a child's question to its parent's agent, and reports whether there is one.
func askParent(tx *store.Tx, child *taskdb.Row) (asked bool, err error) {
	if child.ParentID == "" || child.NeedsApproval { // its parent may not change what a person has approved
		return false, nil
	}
	parent, err := taskdb.Get(tx, child.ParentID)
	if err != nil || parent.Lane.Command {
		return false, err
	}
	parent.Messages = append(parent.Messages, tasks.Message{Kind: tasks.ChildAsked, Text: child.Named() + " asks: " + child.Question.String(), By: child.ID, At: tx.Now})
	return true, taskdb.Save(tx, parent, "task:told")
}

// AnswerQuestion lets a task that has asked go on. Given a task with tries, it answers the one that asks.
func (l *Rules) AnswerQuestion(tx *store.Tx, task *taskdb.Row, answer, by string) error {
	message, err := l.newMessage(task, tasks.Answered, answer, by)
	if err != nil {
		return err
	}
	asking, err := askingTries(tx, task)
	switch {
	case err != nil:
		return err
	case len(asking) > 1:
		return fault.New(fault.Conflict, "several tries of %s have asked, such as %s and %s; answer each by its own id", task.Named(), store.ShortID(asking[0].ID), store.ShortID(asking[1].ID))
	case len(asking) == 1:
		asking[0].Secrets.Add(task.Secrets.Fingerprints)
		task = asking[0]
	case task.Question == nil:
		return fault.New(fault.Conflict, "%s waits for no answer; %s", task.Named(), cmp.Or(whyNotListening(task), "to give its agent a message, run: claude-flow tasks tell "+store.ShortID(task.ID)+" TEXT"))
	}
	for task.ParentID != "" { // begin with the first of the tasks that pass this question on
		parent, err := taskdb.Get(tx, task.ParentID)
		if err != nil {
			return err
		} else if parent.Question == nil || parent.Dialogue.ForChild != task.ID {
			break
		}
		parent.Secrets.Add(task.Secrets.Fingerprints)
		task = parent
	}
	return resumeWith(tx, task, message)
}

// shareAnswer tells a try's task and its other tries, so that work which guessed otherwise does not land.
func shareAnswer(tx *store.Tx, try *taskdb.Row, answer tasks.Message) error {
	if try.TryOf == "" {
		return nil
	}
	task, err := taskdb.Get(tx, try.TryOf)
	if err != nil || !task.AwaitsTries() {
		return err
	}
	task.Secrets.Add(try.Secrets.Fingerprints)
	answer.Kind, answer.Text = tasks.Told, fmt.Sprintf("Another agent on this task asked: %s\nThe answer is: %s", try.Question.String(), answer.Text)
	return tellWithTries(tx, task, answer, try.ID)
}

// resumeWith gives an answer to a task that has asked, and to the child for which it did.
func resumeWith(tx *store.Tx, task *taskdb.Row, answer tasks.Message) error {
	answer.At = tx.Now
	if id := task.Dialogue.ApprovalID; id != "" {
		approval, err := inbox.Get(tx, id)
		if err == nil && approval.Status == inbox.Pending {
			approval.Key = ""
			err = approval.Close(tx, inbox.Allowed, answer.By, "answered")
		}
		if err != nil {
			return err
		}
	}
	if err := shareAnswer(tx, task, answer); err != nil {
		return err
	}
	childID := task.Dialogue.ForChild
	task.Question, task.Message, task.Dialogue.ApprovalID, task.Dialogue.ForChild = nil, "", "", ""
	task.Messages = append(task.Messages, answer)
	if err := taskdb.Save(tx, task, "task:answered"); err != nil {
		return err
	}
	if err := advance(tx, task); err != nil || childID == "" {
		return err
	}
	child, err := taskdb.Get(tx, childID)
	if err != nil || child.Question == nil {
		return err
	}
	child.Secrets.Add(task.Secrets.Fingerprints)
	return resumeWith(tx, child, answer)
}
