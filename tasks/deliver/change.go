package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/backlog"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// Result says what became of a change in a Batch.
type Result int

// The results.
const (
	Pending Result = iota
	Landed
	// Pushed is for the branch of a pull request, and Overtaken says that someone else has added to that.
	Pushed
	Overtaken
	// Rejected says that it fails a gate, although its branch has all of the base, or that its message was refused.
	Rejected
	// LostRace says that it conflicts with what has landed since it started, or fails a gate with that.
	LostRace
	// Split says that the batch failed a gate, and that it is not known which change did that.
	Split
	// Alone says that it must be tried in a batch of its own, and Again that it may be tried in any.
	Alone
	Again
	// Blocked says that something other than the work is in the way.
	Blocked
)

// Revert names a change that is to be undone: that between two commits. Landed is the base's commit that brought it.
type Revert struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Landed string `json:"landed"`
}

// Change is one task's work in a Batch.
type Change struct {
	Branch *checkout.TaskBranch
	// Changes is the task's record of the branch. Once the work has landed, it says where.
	Changes tasks.Changes
	Message string
	// Offered are the candidates that earlier tries were about to land or push.
	Offered []checkout.MergeCandidate
	// Passed is the last candidate that passed the gates alone. It is not built or judged again.
	Passed checkout.MergeCandidate
	// Unlanded has, by task, the commits of unmerged work that this may build on. Included is set to what of that has landed with it.
	Unlanded map[string]string
	Included map[string]string
	// Twin is the base where it is kept a second time, here or on a remote, if earlier work may have come from there.
	Twin *checkout.Base
	// Boxes are changed in its commit.
	Boxes []backlog.Box
	// Reverts says that it undoes another change.
	Reverts bool
	// RunHook runs one of the user's hooks.
	RunHook checkout.HookRunner
	Log     io.Writer

	// Candidate is the commit by which it is to land. Its Onto is the commit before, which may be another change's.
	Candidate checkout.MergeCandidate
	Result    Result
	// Err says why it has neither landed nor been pushed.
	Err error

	judgedMessage string
	// conflict is set if it conflicts with the changes before it.
	conflict error
}

func (c *Change) end(result Result, err error) { c.Result, c.Err = result, err }

// checkTwin refuses work that would land other people's commits, or unpushed ones, as if they were the task's.
func (c *Change) checkTwin(ctx context.Context) error {
	if c.Twin == nil {
		return nil
	}
	repo := c.Branch.Repo
	switch shared := repo.MergeBase(ctx, c.Candidate.Work, c.Twin.Ref()); {
	case shared == "" || repo.Contains(ctx, c.Candidate.Onto, shared):
		return nil
	case c.Twin.Remote == "":
		return fmt.Errorf("it builds on commits of your %s that %s lacks, up to %.12s; push those first", c.Twin.Name, c.Branch.Base.Remote, shared)
	default:
		return fmt.Errorf("it builds on commits of %s/%s that your %[2]s lacks, up to %.12[3]s; pull those first, or give it `claude-flow tasks merge --pr`", c.Twin.Remote, c.Twin.Name, shared)
	}
}

// ownBoxes leaves out those of earlier work that the change does not have.
func (c *Change) ownBoxes(ctx context.Context) []backlog.Box {
	return slices.DeleteFunc(slices.Clone(c.Boxes), func(box backlog.Box) bool {
		return box.IfHas != "" && !c.Branch.Repo.Contains(ctx, c.Candidate.Work, box.IfHas)
	})
}

// omitTicked takes a checklist off the changed files if only its boxes have changed. Otherwise all of a backlog's tasks would seem to build on each other.
func (c *Change) omitTicked(ctx context.Context) {
	c.Changes.Files = slices.DeleteFunc(c.Changes.Files, func(name string) bool {
		return slices.ContainsFunc(c.Boxes, func(box backlog.Box) bool { return strings.HasSuffix("/"+name, "/"+box.File) }) &&
			c.Branch.Repo.OnlyTicks(ctx, c.Changes.From, c.Changes.Commit, name)
	})
}

// findOffered ends a change that an earlier try has landed, and did not live to report.
func (c *Change) findOffered(ctx context.Context, base string) bool {
	if len(c.Offered) == 0 {
		return false
	}
	work := cmp.Or(c.Branch.Repo.Tip(ctx, c.Branch.Branch), c.Changes.Commit)
	for _, offered := range slices.Backward(c.Offered) {
		if offered.Work == work && offered.Commit != offered.Onto && c.Branch.Repo.Contains(ctx, base, offered.Commit) {
			c.markLanded(ctx, offered, byQueue)
			return true
		}
	}
	return false
}

// arrival says how a base came to have a change.
type arrival int

const (
	byQueue arrival = iota
	foundThere
)

// markLanded records that the base has the work of a candidate, and deletes the branch unless that has more.
func (c *Change) markLanded(ctx context.Context, landed checkout.MergeCandidate, how arrival) {
	ctx, b := context.WithoutCancel(ctx), c.Branch
	landing := tasks.Landing{Commit: landed.Commit, Branch: b.Base.Name, Work: landed.Work}
	if how == byQueue {
		own := landed.Work
		if !b.Repo.Contains(ctx, landed.Commit, landed.Work) {
			own = landed.Commit
		}
		if changes, err := b.ChangesAt(ctx, own, landed.Onto); err == nil { // or else the record stays as it is
			changes.LeftOut, c.Changes = c.Changes.LeftOut, *changes // the attempt may have run on another machine
			c.omitTicked(ctx)
		}
	} else {
		fmt.Fprintf(c.Log, "merge: %s has all of the work already\n", b.Base.Name)
		c.omitTicked(ctx)
		landing = c.foundLanding(ctx, landed)
	}
	c.Included = Included(ctx, b.Repo, landed.Onto, landed.Work, c.Unlanded)
	if b.Repo.DeleteMergedBranch(ctx, b.Branch, landed.Work) || b.Repo.Tip(ctx, b.Branch) == "" {
		c.Changes.Branch = ""
	}
	c.Changes.Merged, c.Changes.Landed = true, &landing
	c.end(Landed, nil)
}

// Included returns, for each of some tasks' commits, the newest one behind it that the commit work has too, unless the base's commit onto has that.
func Included(ctx context.Context, repo *checkout.Repo, onto, work string, commits map[string]string) map[string]string {
	included := map[string]string{}
	for id, commit := range commits {
		if shared := repo.MergeBase(ctx, work, commit); shared == commit || shared != "" && !repo.Contains(ctx, onto, shared) {
			included[id] = shared
		}
	}
	return included
}

// Recover finishes a merge that a crash cut off after the base had moved. The Result stays Pending if the base had not moved.
func (c *Change) Recover(ctx context.Context) {
	b := c.Branch
	if c.findOffered(ctx, b.Base.Ref()) {
		return
	}
	tip, work := b.Repo.LastSeen(ctx, b.Base), cmp.Or(b.Repo.Tip(ctx, b.Branch), c.Changes.Commit)
	if b.Repo.Contains(ctx, tip, work) {
		c.markLanded(ctx, checkout.MergeCandidate{Onto: tip, Commit: tip, Work: work}, foundThere)
	}
}

func (c *Change) askPrePush(ctx context.Context, branch string, candidate checkout.MergeCandidate) error {
	if c.Branch.Base.Remote == "" {
		return nil
	}
	return c.Branch.AskPrePush(ctx, checkout.PendingPush{Branch: branch, Commit: candidate.Commit, Base: candidate.Onto}, c.RunHook, c.Log)
}

// UsePullRequest is in the reason of a merge that a protected branch has refused, followed by the task's id.
const UsePullRequest = "To land it by a pull request, run: claude-flow tasks merge --pr "

// pushForReview follows the refusal of a protected base. It pushes the task's own branch, and returns what the user is to be told.
func (c *Change) pushForReview(ctx context.Context, refusal error) error {
	b := c.Branch
	kept := fmt.Sprintf("The work is on the branch %s of %s", b.Branch, b.Base.Remote)
	if err := push(ctx, b, c.Candidate.Work, c.RunHook); err != nil {
		kept = "The work is on the branch " + b.Branch + " here, since it " + err.Error()
	}
	return errors.New(b.Base.Remote + " protects that branch. " + kept + ". " + UsePullRequest +
		store.ShortID(b.Name) + ". The forge said: " + text.Head(strings.NewReplacer("git: ", "", "remote: ", "", "error: ", "").Replace(refusal.Error()), 120))
}
