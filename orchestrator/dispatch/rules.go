package dispatch

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/tasks/verify"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
)

// gateRules returns what the gates need to know of a task that has a branch.
func (d *Dispatcher) gateRules(tx *store.Tx, task *taskdb.Row, lease *taskdb.Lease) (rules verify.Rules, err error) {
	hasAgent := !task.Lane.Command
	mayTell := hasAgent && task.MaxAttempts > 1 && lease.Holder != taskdb.MergeQueue
	rules = verify.Rules{
		Merges: task.Git.Merge, TellFindings: mayTell && !task.Judging.ToldFindings, TellBaseFailure: mayTell && !task.Judging.ToldBaseFailure,
		Standings: map[string]tasks.Standing{}, Protection: protection(d.Settings.Get(), d.Runner.Project.Root),
	}
	earlier, err := taskdb.DependenciesWithWork(tx, task.ID)
	if err != nil {
		return rules, err
	}
	// A command may have nothing to do, such as a nightly update. One that is to land its dependencies' work must have some.
	rules.NeedsChange = task.Git.Merge && (hasAgent || task.Reverts != "" || len(task.Dependencies) > 0 && len(earlier) == 0)
	if err := addStandings(tx, rules.Standings, earlier, map[string]bool{}); err != nil {
		return rules, err
	}
	if !task.Judging.BuiltOnHeld || lease.Holder == taskdb.MergeQueue { // nothing would make it wait for the task that has them
		maps.DeleteFunc(rules.Standings, func(_ string, standing tasks.Standing) bool { return standing == tasks.Inherited })
	}
	rules.AcceptedFailures, err = taskdb.AcceptedFailures(tx)
	return rules, err
}

// addStandings adds the findings of the work that a task starts from. Each of those tasks has the findings of the work that it built on.
func addStandings(tx *store.Tx, standings map[string]tasks.Standing, earlier []*taskdb.Row, seen map[string]bool) error {
	for _, task := range earlier {
		switch {
		case seen[task.ID]:
		case len(task.Git.Carried) > 0 && task.Status != tasks.Completed, task.Evidence == nil: // it only passes on the work of others
			before, err := taskdb.DependenciesWithWork(tx, task.ID)
			if seen[task.ID] = true; err == nil && len(task.Git.Carried) > 0 {
				err = addStandings(tx, standings, before, seen)
			}
			if err != nil {
				return err
			}
		default:
			for _, finding := range task.Evidence.Findings {
				standing := finding.Standing
				if standing != tasks.Allowed && standing != tasks.Accepted {
					standing = tasks.Inherited
				}
				for _, key := range append(verify.TestKeys(finding), finding.ID) {
					standings[key] = standing
				}
			}
		}
	}
	return nil
}

// protection returns what the settings keep agents from changing unasked.
func protection(settings *config.Config, root string) definition.Protection {
	p := definition.Protection{Patterns: settings.Orchestrator.Protect, Commands: slices.Clone(settings.Orchestrator.WorktreeSetup)}
	for _, hook := range settings.Orchestrator.OnEvent {
		p.Commands = append(p.Commands, hook.Command)
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Runtimes)) {
		if runtime := settings.Runtimes[name]; runtime.Command != "" {
			p.Commands = append(p.Commands, shellquote.Join(append([]string{runtime.Command}, runtime.Args...)...))
		}
	}
	for i, line := range p.Commands { // they go to workers, whose root is elsewhere
		p.Commands[i] = settings.SecretSet().Mask(strings.ReplaceAll(line, root+"/", "./"))
	}
	if name, err := filepath.Rel(root, settings.File); err == nil && filepath.IsLocal(name) {
		p.Files = append(p.Files, name)
	}
	return p
}
