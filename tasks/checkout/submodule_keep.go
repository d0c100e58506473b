package checkout

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/document"
)

// noCopyReason says why work in a submodule cannot be committed, and what mends that.
const noCopyReason = "it is a submodule of which the user's repository has no copy to commit to; `git submodule update --init --recursive` there makes one"

// keptPath returns a place for the submodule's work that outlasts the checkout.
func (s *submoduleStaging) keptPath(suffix string) (string, error) {
	top, _ := s.outer.outermost()
	dir := filepath.Join(top.repo.trees+"-kept", filepath.Base(top.top))
	return filepath.Join(dir, strings.ReplaceAll(s.outer.fromTop(s.entry.path), "/", "-")+"-"+suffix), os.MkdirAll(dir, 0o700)
}

// keepPatch keeps what a commit changes in a submodule that borrows from the cache.
func (s *submoduleStaging) keepPatch(ctx context.Context, sub *Tree, head string) error {
	file, err := s.keptPath(head[:12] + ".patch")
	if err != nil {
		return err
	}
	s.leaveOut(noCopyReason, file)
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
	if top.repo.working[top.branch] == top || t.agentGit(ctx, "", io.Discard, unchangedScript, s.entry.path, s.record.last()) == nil {
		return nil
	}
	kept, err := s.keptPath(time.Now().Format("20060102-150405.000"))
	if err != nil {
		return err
	}
	s.leaveOut(noCopyReason, kept)
	dir := filepath.Join(t.top, s.entry.path)
	if err := os.Rename(dir, kept); err != nil {
		return err
	}
	return os.Mkdir(dir, 0o755)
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
	if s.record.Copy.Cached {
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
