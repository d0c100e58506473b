package lifecycle

import (
	"fmt"
	"strings"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// storeSummary stores a summary of an agent's completed or failed task in the memory, for later tasks to find.
// What the daemon saw comes before what the agent said.
func storeSummary(tx *store.Tx, task *taskdb.Row) error {
	if task.Lane.Command || task.TryOf != "" || task.Status == tasks.Cancelled || len(task.Attempts) == 0 {
		return nil
	}
	entry := memory.Spec{Namespace: memorydb.Summaries, Key: task.ID, Type: "artifact", AgentID: task.Attempts[len(task.Attempts)-1].AgentID}
	outcome := "completed, not verified"
	if task.Verified {
		outcome = "completed and verified"
	} else if task.Error != nil {
		entry.Type, outcome = "error", "failed: "+text.Head(task.Error.Message, 300)
	}
	if c := task.Changes; task.IsReverted() {
		outcome = fmt.Sprintf("was REVERTED by the commit %.12s, so %s no longer has its change. Before that it had %s", c.Landed.RevertedBy, c.Landed.Branch, outcome)
	}
	secrets := task.WithSecrets(nil) // what its attempts reported is masked already
	entry.Content = strings.TrimSpace(secrets.Mask(task.Name)+"\n"+text.Head(secrets.Mask(task.Description), 300)) + "\nThe task " + outcome
	if e := task.Evidence; e != nil && (e.Tests != nil || len(e.Findings) > 0 || e.NoChange) {
		entry.Content += "\nEvidence: " + e.Summary
	}
	if c := task.Changes; c != nil && len(c.Files) > 0 {
		where := "on the branch " + c.Branch
		if task.IsReverted() {
			where = "reverted"
		} else if c.Merged {
			where = "merged"
		}
		entry.Content += "\nFiles, " + where + ": " + text.Head(strings.Join(c.Files, ", "), 300)
	}
	if o := task.Output; o != nil && strings.TrimSpace(o.Text) != "" {
		entry.Content += "\nIts agent said: " + headAndTail(strings.TrimSpace(o.Text))
	}
	_, err := memorydb.Store(tx, entry, memorydb.Author{TaskID: task.ID})
	return err
}

// headAndTail keeps both ends of a long answer, since the conclusion may be at either.
func headAndTail(answer string) string {
	if len(answer) <= 2000 {
		return answer
	}
	return text.Head(answer, 1000) + "\n" + text.Tail(answer, 1000)
}
