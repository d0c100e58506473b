package checkout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/tasks"
)

// ownCommits returns the revisions that select those commits behind some tips that the user's repository lacks.
func (t *Tree) ownCommits(tips ...string) []string {
	return slices.Concat(tips, []string{"--not"}, t.knownCommits(), []string{"--branches", "--tags", "--remotes", "--"})
}

// objection returns why the agent's commits behind some tips may not go to the user's repository, or "".
func (t *Tree) objection(ctx context.Context, tips ...string) (string, error) {
	fields, err := t.paths(ctx, slices.Concat(rawLogArgs, t.ownCommits(tips...))...)
	if err != nil || len(fields) == 0 {
		return "", err
	}
	var changes []*change
	for _, f := range parseRawFiles(fields) {
		if f.New.Mode != submoduleMode {
			changes = append(changes, committedChange(f))
		}
	}
	var blobs []string
	for _, c := range changes {
		if !c.gone && t.leftOut.limits.FileBytes > 0 {
			blobs = append(blobs, c.staged.ID)
		}
	}
	sizes, err := t.objectSizes(ctx, blobs)
	if err != nil {
		return "", err
	}
	for _, c := range changes {
		c.size = sizes[c.staged.ID]
	}
	excluded, err := t.applyLimits(ctx, changes)
	if err != nil {
		return "", err
	}
	for _, name := range slices.Sorted(maps.Keys(excluded)) {
		if why := excluded[name]; why.reason != reasonCache { // which is small, and is only taken out of the last commit
			return fmt.Sprintf("they hold %s, and %s", QuoteName(why.name), why.reason), nil
		}
	}
	for _, tip := range tips {
		if sound, err := t.agentCommitsAreSound(ctx, t.commit, tip); err != nil || !sound {
			return "they hold a file that did not go through its filter", err
		}
	}
	return "", nil
}

// vetAgentCommits takes the agent's commits out from under the index if there is an objection to them, so that one commit of the files replaces them.
// That has as its parents the user's commits that they built on.
func (t *Tree) vetAgentCommits(ctx context.Context, agent *agentState) error {
	head, err := t.head()
	if err != nil {
		return err
	}
	merging, _ := readIn(t.gitPath(""), "MERGE_HEAD") // there is seldom one
	tips := append([]string{head}, strings.Fields(merging)...)
	if agent != nil && !agent.onBranch && agent.branchTip != "" && agent.branchTip != t.commit {
		why, err := t.objection(ctx, agent.branchTip)
		if err != nil {
			return err
		}
		if _, err := t.git(ctx, "merge-base", head, agent.branchTip); err != nil {
			why = "they begin a history of their own"
		}
		if agent.branchRefused = why != ""; agent.branchRefused {
			t.leftOut.gitDirReason = "the commits on the task's branch, which the work had left, were not taken, as " + why
		}
	}
	if len(tips) == 1 && head == t.commit || slices.ContainsFunc(tips, func(id string) bool { return !objectID().MatchString(id) }) {
		return nil
	}
	parents, err := t.builtOn(ctx, tips)
	if err != nil {
		return err
	}
	t.leftOut.known = append(t.leftOut.known, parents...)
	why, err := t.objection(ctx, tips...)
	if err != nil || why == "" {
		return err
	}
	t.leftOut.gitDirReason = "its own commits were replaced by one of its files, as " + why
	if _, err := t.git(ctx, "update-ref", "--no-deref", "HEAD", parents[0]); err != nil {
		return err
	}
	return t.setMerging(strings.Join(parents[1:], "\n"))
}

// builtOn returns the newest of the user's commits behind some tips. There is at least one, and t.commit comes first.
func (t *Tree) builtOn(ctx context.Context, tips []string) ([]string, error) {
	out, err := t.git(ctx, append([]string{"rev-list", "--boundary"}, t.ownCommits(tips...)...)...)
	if err != nil {
		return nil, err
	}
	commits := strings.Fields(out)
	parents := slices.DeleteFunc(slices.Clone(tips), func(tip string) bool { return slices.Contains(commits, tip) })
	for _, commit := range commits {
		if parent, isBoundary := strings.CutPrefix(commit, "-"); isBoundary {
			parents = append(parents, parent)
		}
	}
	if len(parents) > 1 {
		out, err = t.git(ctx, append([]string{"merge-base", "--independent"}, parents...)...)
		parents = strings.Fields(out)
	}
	if i := slices.Index(parents, t.commit); i > 0 {
		parents[0], parents[i] = parents[i], parents[0]
	}
	if len(parents) == 0 {
		parents = []string{t.commit}
	}
	return parents, err
}

// keepOthers keeps, under refs/BRANCH/, the agent's stashes, tags and other commits, since its clone will not last.
func (t *Tree) keepOthers(ctx context.Context, agent *agentState, onlyStaged []string, kept *keptFiles) error {
	others := slices.Clone(agent.otherRefs)
	if len(onlyStaged) > 0 && agent.staged != "" && agent.merging == "" { // a merge stages files by itself
		commit, err := t.git(ctx, "commit-tree", "-p", agent.head, "-m", "What was only staged", agent.staged)
		if err != nil {
			return err
		}
		for _, name := range fold(onlyStaged, nil) {
			others = append(others, otherRef{commit, name, reasonStaged})
		}
	}
	if len(others) == 0 {
		return nil
	}
	out, err := t.git(ctx, append([]string{"rev-list"}, t.ownCommits(idsOf(others)...)...)...)
	if err != nil {
		return err
	}
	own := nameSet{}
	for commit := range strings.FieldsSeq(out) {
		own[commit] = true
	}
	if others = slices.DeleteFunc(others, func(o otherRef) bool { return !own[o.id] && o.reason != reasonTag }); len(others) == 0 {
		return nil
	}
	why, err := t.objection(ctx, idsOf(others)...)
	if err != nil {
		return err
	}
	keptAt := func(o otherRef) string { return "refs/" + t.branch + "/" + o.id[:12] }
	if why != "" {
		t.leftOut.gitDirReason = cmp.Or(t.leftOut.gitDirReason, "its other commits were not taken, as "+why)
		keptAt = func(otherRef) string { return kept.path(".git/") }
	} else if err := t.exportRefs(ctx, idsOf(others)); err != nil {
		return err
	}
	for i, o := range others {
		if i == maxNamesPerReason {
			kept.name(tasks.LeftOut{Name: fmt.Sprintf("%d more refs", len(others)-i), Reason: reasonRef, KeptAt: strings.TrimSuffix(keptAt(o), o.id[:12])})
			break
		}
		kept.name(tasks.LeftOut{Name: o.name, Reason: o.reason, KeptAt: keptAt(o)})
	}
	return nil
}

func idsOf(refs []otherRef) (ids []string) {
	for _, ref := range refs {
		ids = append(ids, ref.id)
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

func (t *Tree) exportRefs(ctx context.Context, ids []string) error {
	if err := t.export(ctx, ids, t.commit); err != nil {
		return err
	}
	var updates strings.Builder
	for _, id := range ids {
		fmt.Fprintf(&updates, "update refs/%s/%.12s %[2]s\n", t.branch, id)
	}
	_, err := t.repo.run(ctx, gitCall{dir: t.repo.root, env: t.repo.env, stdin: strings.NewReader(updates.String())}, "update-ref", "--stdin")
	return err
}
