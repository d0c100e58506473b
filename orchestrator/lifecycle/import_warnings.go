package lifecycle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// warnOfLeftovers names the unfinished tasks of a file whose items have been reworded, ticked or removed. Pasted text says nothing of earlier text.
func (out *Imported) warnOfLeftovers(in Import, earlier []*taskdb.Row) {
	if in.File == "" {
		return
	}
	current := slices.Collect(maps.Values(out.Tasks))
	for _, task := range earlier {
		if !task.Status.Ended() && !slices.Contains(current, task) {
			out.warn(fmt.Sprintf("%q is no longer an unticked item, but its task is %s, and goes on; to stop it: claude-flow tasks cancel %s", task.MaskedLabel(), task.Status, store.ShortID(task.ID)))
		}
	}
}

// warnOfUnknownCosts says that a budget will soon be taken as spent, if the tasks' runtime reports no usage.
func (l *Rules) warnOfUnknownCosts(tx *store.Tx, in Import, out *Imported) {
	if out.Budget == (tasks.Budget{}) {
		return
	}
	for _, runtime := range append([]string{""}, in.Spec.Tries...) {
		if runtime = cmp.Or(runtime, in.Spec.Runtime, l.DefaultRuntime(tx)); l.runtimes.Silent(runtime) {
			out.warn("the runtime " + runtime + " reports no usage, so each attempt is charged its whole share, and any budget lasts for only a few; to have none, import with --budget none")
		}
	}
}
