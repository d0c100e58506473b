package checkout

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/tasks"
)

// noCopyReason says why work in a submodule cannot be committed, and what mends that.
const noCopyReason = "it is a submodule of which the user's repository has no copy to commit to; `git submodule update --init --recursive` there makes one"

// LacksSubmoduleCopy reports whether something was refused only because the user has no copy of its submodule.
func LacksSubmoduleCopy(item tasks.LeftOut) bool { return item.Reason == noCopyReason }

// keptPath returns where the submodule's files are kept, among those of the task's checkout.
func (s *submoduleStaging) keptPath() string {
	top, _ := s.outer.outermost()
	return top.openKept().path(s.outer.fromTop(s.entry.path))
}

// keepPatch keeps what a commit changes in a submodule that borrows from the cache.
func (s *submoduleStaging) keepPatch(ctx context.Context, sub *Tree, head string) error {
	if !sub.workHasEnded() {
		return nil
	}
	file := s.keptPath() + ".patch"
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	s.refuse(noCopyReason, file)
	return document.Replace(file, 0o600, func(out io.Writer) error {
		call := sub.call()
		call.stdout = out
		_, err := sub.repo.run(ctx, call, "diff-tree", "--patch", "--binary", sub.commit, head)
		return err
	})
}

// unchangedScript succeeds if the submodule $1 is a clone at the commit $2, with nothing changed.
const unchangedScript = `cd "./$1" && export GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD" &&
[ "$(git rev-parse HEAD)" = "$2" ] && changed=$(git status --porcelain) && [ -z "$changed" ]`

// keepFolder moves out what was put in the folder of a submodule that could not be had, once the work has ended.
func (s *submoduleStaging) keepFolder(ctx context.Context) error {
	t := s.outer
	top, _ := t.outermost()
	if !t.workHasEnded() || t.agentGit(ctx, "", io.Discard, unchangedScript, s.entry.path, s.record.last()) == nil {
		return nil
	}
	s.refuse(noCopyReason, s.keptPath())
	if err := top.openKept().move(t.fromTop(s.entry.path)); err != nil {
		return err
	}
	_ = os.Rename(filepath.Join(s.keptPath(), ".git"), filepath.Join(s.keptPath(), keptName(".git"))) // it need not have one
	return os.Mkdir(filepath.Join(t.top, s.entry.path), 0o755)
}

// keepOthers keeps, in the user's copy, those commits of the agent's that head lacks. An earlier commit of the outer repository may point at one.
func (s *submoduleStaging) keepOthers(ctx context.Context, sub *Tree, head string, commits []string) error {
	commits = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(commits))), func(id string) bool { return id == head || sub.repo.Has(ctx, id) })
	if len(commits) == 0 || sub.takeAgentObjects(ctx, commits, head) != nil { // the agent may have pruned them
		return nil
	}
	newest, err := sub.git(ctx, append([]string{"merge-base", "--independent"}, commits...)...)
	if err != nil {
		return nil
	}
	commits = strings.Fields(newest)
	const reason = "a commit in this submodule was stashed, replaced or left behind"
	if why, err := sub.objection(ctx, commits...); s.record.Copy.Cached || why != "" || err != nil {
		s.leaveOut(reason, "")
		return nil
	}
	if err := sub.export(ctx, commits, head); err != nil {
		return err
	}
	for _, commit := range commits {
		ref := "refs/" + sub.taskBranch() + "/" + commit[:12]
		if _, err := sub.repo.git(ctx, sub.repo.root, "update-ref", ref, commit); err != nil {
			return err
		}
		s.leaveOut(reason, ref)
	}
	return nil
}
