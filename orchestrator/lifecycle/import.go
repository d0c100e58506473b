package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/backlog"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Import asks for a task for each new item of a backlog.
type Import struct {
	// File is a checklist's path, and Label that of issues. A checklist that was pasted has neither.
	File, Label string
	// Items are each after those that they wait for.
	Items []*backlog.Item
	// Spec is what the tasks have in common. Its description follows each item's.
	Spec tasks.Spec
	// Budget, unless it is zero, becomes the backlog's total.
	Budget tasks.Budget
	// NoBudget takes away the total that the backlog has had.
	NoBudget bool
	// StartsWatch says that a watch will go on with it, and ByWatch that one is doing so. What a watch spends is never counted from nothing again.
	StartsWatch, ByWatch bool
}

// list names where the items are from.
func (in Import) list() string {
	if in.Label != "" {
		return issuesList
	}
	return "file " + in.File
}

func (in Import) account() string {
	return "backlog:" + store.Hash(in.list() + "\n" + strings.ToLower(in.Label))[:16]
}

// Imported is what an Import did.
type Imported struct {
	// Tasks has the task of each item that is not ticked, and New says which of those were just created. Changed are the others that have a new dependency.
	Tasks        map[*backlog.Item]*taskdb.Row
	New, Changed map[*backlog.Item]bool
	// Budget is the backlog's total, or zero, and Spent what counts against it.
	Budget, Spent tasks.Budget
	Warnings      []string
}

// Import creates the tasks of the items that have none yet, and gives the others their new dependencies.
func (l *Rules) Import(tx *store.Tx, in Import, origin Origin) (out Imported, err error) {
	earlier, err := taskdb.Imported(tx, in.list())
	if err != nil {
		return out, err
	}
	out = matchImported(in.Items, earlier)
	if len(out.New) > 0 {
		if err := l.checkQueueSize(tx, len(out.New)); err != nil {
			return out, err
		}
	}
	if err := out.setBudget(tx, in, earlier); err != nil {
		return out, err
	}
	out.warnOfLeftovers(in, earlier)
	l.warnOfUnknownCosts(tx, in, &out)
	if origin.omitUncommitted(in.File) && len(out.New) > 0 {
		out.warn(in.File + " is not committed as it is now. Your edits stay as they are, and an item that no commit has is ticked only in your copy")
	}
	for _, item := range in.Items {
		switch {
		case out.New[item]:
			err = fault.Wrap(l.createItem(tx, in, item, origin, &out), "cannot create a task for %q", item.Name())
		case !item.Ticked:
			err = fault.Wrap(out.addDependencies(tx, item), "cannot add a dependency to %q", item.Name())
		}
		if err != nil {
			return out, err
		}
	}
	return out, nil
}

// omitUncommitted takes a checklist off the changes that tasks are warned of not seeing, since each is given its item.
func (o Origin) omitUncommitted(file string) (was bool) {
	for base, state := range o.repoStates {
		others := slices.DeleteFunc(slices.Clone(state.Uncommitted), func(name string) bool { return file != "" && strings.HasSuffix("/"+name, "/"+file) })
		was, state.Uncommitted = was || len(others) < len(state.Uncommitted), others
		o.repoStates[base] = state
	}
	return was
}

func matchImported(items []*backlog.Item, earlier []*taskdb.Row) Imported {
	known := make([]backlog.Imported, len(earlier))
	for i, task := range earlier {
		known[i] = backlog.Imported{Ref: task.Backlog.Item, Done: task.Status == tasks.Completed, Ended: task.Status.Ended()}
	}
	out := Imported{Tasks: map[*backlog.Item]*taskdb.Row{}, New: map[*backlog.Item]bool{}, Changed: map[*backlog.Item]bool{}}
	matched := backlog.Match(items, known)
	for _, item := range items {
		switch i, found := matched[item]; {
		case item.Ticked:
		case found:
			out.Tasks[item] = earlier[i]
			if item.Ref.Detail != known[i].Detail {
				out.warn(fmt.Sprintf("%q has a task already, which was given another detail; if this is new work, reword its title", item.Name()))
			}
		default:
			out.New[item] = true
		}
	}
	return out
}

// setBudget counts spending from nothing again if there are new items, and all of the backlog's earlier tasks have ended.
func (out *Imported) setBudget(tx *store.Tx, in Import, earlier []*taskdb.Row) error {
	account := in.account()
	unfinished := slices.IndexFunc(earlier, func(task *taskdb.Row) bool { return task.Backlog.Account == account && !task.Status.Ended() })
	spent, err := budget.Charged(tx, account)
	if err != nil {
		return err
	}
	if unfinished < 0 && (len(out.New) > 0 || in.StartsWatch) && !in.ByWatch {
		if err := budget.Charge(tx, account, budget.Amount{USD: -spent.USD, Tokens: -spent.Tokens}); err != nil {
			return err
		}
		spent = budget.Amount{}
	}
	before, err := budget.Limit(tx, account)
	if err != nil {
		return err
	}
	limit := cmp.Or(budget.Amount(in.Budget), before)
	if in.NoBudget {
		limit = budget.Amount{}
	}
	out.Budget, out.Spent = tasks.Budget(limit), tasks.Budget(spent)
	if spent.Reaches(limit) && unfinished >= 0 {
		out.warn(fmt.Sprintf("its tasks have spent %s of their budget of %s, so no more can start; import it again with a larger --budget, or --budget none", spent.Within(limit), limit))
	}
	if limit == before {
		return nil
	}
	if err := budget.SetLimit(tx, account, limit); err != nil || unfinished < 0 {
		return err
	}
	return taskdb.Save(tx, earlier[unfinished], "task:changed") // which wakes the dispatcher
}

func (l *Rules) createItem(tx *store.Tx, in Import, item *backlog.Item, origin Origin, out *Imported) error {
	spec := in.Spec
	spec.Name, spec.IdempotencyKey = item.Name(), taskdb.NewImportKey(in.list())
	spec.Description = strings.TrimSpace(item.Description() + "\n\n" + strings.TrimSpace(in.Spec.Description))
	for _, other := range item.After {
		spec.Dependencies = append(spec.Dependencies, out.Tasks[other].ID)
	}
	task, warnings, err := l.insert(tx, spec, origin, "", taskdb.StepOptions{})
	if err != nil {
		return err
	}
	if item.Source != (tasks.Source{}) {
		task.Source = &item.Source
	}
	task.Backlog = taskdb.Backlog{Account: in.account(), Item: item.Ref, Tree: origin.Tree}
	if err := taskdb.Save(tx, task, ""); err != nil {
		return err
	}
	if task.Status == tasks.Pending {
		if err := advance(tx, task); err != nil {
			return err
		}
	}
	if task.Error != nil {
		warnings = append(warnings, fmt.Sprintf("%q is already cancelled: %s", task.MaskedLabel(), task.Error.Message))
	}
	out.Tasks[item] = task
	out.warn(warnings...)
	return nil
}

func (out *Imported) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(out.Warnings, warning) {
			out.Warnings = append(out.Warnings, warning)
		}
	}
}
