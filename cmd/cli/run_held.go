package cli

import (
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/workflows"
)

// heldWorkThatStops returns the held work that all of a run's unfinished steps wait for, or nil if any can go on without it.
// pending has the run's pending tasks by id. One that waits only for its next attempt, or for another kind of approval, can go on.
func heldWorkThatStops(run workflows.Run, pending map[string]tasks.Task) (held []tasks.Held) {
	items := map[string][]string{} // the tasks of each forEach step
	for _, step := range run.Tasks {
		if name, _, isItem := strings.Cut(step.Step, "["); isItem {
			items[name] = append(items[name], step.TaskID)
		}
	}
	dependents := map[string][]string{}
	var queue []string
	for _, step := range run.Tasks {
		t := pending[step.TaskID]
		if t.Error != nil { // its next attempt may start from held work
			continue
		}
		for _, id := range slices.Concat(t.Dependencies, items[step.Step]) {
			dependents[id] = append(dependents[id], step.TaskID)
		}
		if t.Held == nil {
			continue
		}
		queue = append(queue, t.ID)
		if !slices.ContainsFunc(held, func(h tasks.Held) bool { return h.ApprovalID == t.Held.ApprovalID }) {
			held = append(held, *t.Held)
		}
	}
	stopped := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if id := queue[0]; !stopped[id] {
			stopped[id] = true
			queue = append(queue, dependents[id]...)
		}
	}
	if slices.ContainsFunc(run.Tasks, func(s workflows.Step) bool {
		return !s.Status.Ended() && (s.Status != tasks.Pending || !stopped[s.TaskID])
	}) {
		return nil
	}
	return held
}
