package checkout

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// A gitlink is only ever given a commit that the user can get: one that it had, one in their copy, or one that the submodule's address serves.

// submoduleStaging is the staging of one submodule.
type submoduleStaging struct {
	outer *Tree
	entry submoduleEntry
	// record has no commits if the submodule is new.
	record submoduleRecord
	// link is the commit in the index, which the agent or a merge may have changed.
	link string
	// published is the commit on the task's branch, which a child task may have changed. It is empty if that has none.
	published string
	left      []tasks.LeftOut
}

// stageSubmodules commits the work in each submodule, and gives the daemon's index the submodules' commits.
// It returns their paths. Any other repository in the checkout is plain files.
func (t *Tree) stageSubmodules(ctx context.Context, message string) (paths []string, left []tasks.LeftOut, err error) {
	var entries []submoduleEntry
	for _, e := range submodulesIn(t.top, gitmodulesFile) {
		if e.unsafe() {
			t.removeSubmoduleEntry(ctx, e.name)
			left = append(left, tasks.LeftOut{Name: t.fromTop(gitmodulesFile), Reason: fmt.Sprintf("its entry %q was taken out, as git refuses it as unsafe", text.Head(e.name, 100))})
		} else {
			entries = append(entries, e)
		}
	}
	if len(entries) == 0 {
		return nil, left, nil
	}
	links, err := t.gitlinks(ctx, entries)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot list the submodules: %w", err)
	}
	if !t.mayHoldWork() { // the daemon is still merging what the work starts from
		return slices.Collect(maps.Keys(links)), nil, t.setGitlinks(ctx, links)
	}
	records, staged := t.readSubmodules(), map[string]string{}
	for _, e := range entries {
		s := &submoduleStaging{outer: t, entry: e, record: records[e.name], link: links[e.path]}
		if s.link == "" && s.record.Name == "" || staged[e.path] != "" { // an entry that stands for nothing
			continue
		}
		commit, err := s.stage(ctx, message)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, nil, fmt.Errorf("in the submodule %s: %w", e.path, err)
		}
		if left = append(left, s.left...); commit == "" {
			delete(records, e.name)
			t.removeSubmoduleEntry(ctx, e.name)
			continue
		}
		if len(s.record.Commits) == 0 || s.record.last() != commit {
			s.record.Commits = append(s.record.Commits, commit)
		}
		records[e.name], staged[e.path] = s.record, commit
	}
	if err := t.writeSubmodules(records); err != nil {
		return nil, nil, err
	}
	return slices.Collect(maps.Keys(staged)), left, t.setGitlinks(ctx, staged)
}

func (t *Tree) mayHoldWork() bool {
	top, _ := t.outermost()
	_, err := os.Stat(filepath.Join(top.private, workFile))
	return err == nil
}

// setGitlinks puts commits in the daemon's index, by path. That also ends a conflict there.
func (t *Tree) setGitlinks(ctx context.Context, links map[string]string) error {
	entries := map[string]FileVersion{}
	for path, commit := range links {
		entries[path] = FileVersion{submoduleMode, commit}
	}
	return t.setEntries(ctx, entries)
}

// stage returns the commit for the gitlink, or "" if the folder is no submodule any more.
func (s *submoduleStaging) stage(ctx context.Context, message string) (string, error) {
	t, path := s.outer, s.entry.path
	isFolder, empty := t.folderAt(path)
	_, noGit := os.Lstat(filepath.Join(t.top, path, ".git"))
	if s.link == "" && s.record.Path != path && noGit == nil { // it was moved without git
		s.link = s.record.last()
	}
	if !isFolder || s.link == "" {
		return "", nil
	}
	s.record.Name, s.record.Path = s.entry.name, path
	if s.published = t.gitlinkAt(ctx, t.commit, path); s.published != "" && len(s.record.Commits) == 0 { // a merge brought it, or only its name is new
		s.record.Commits = []string{s.published}
	}
	if empty {
		return s.linkIfAvailable(ctx), nil
	}
	isNew := len(s.record.Commits) == 0
	if noGit == nil {
		_ = t.agentGit(ctx, "", io.Discard, embedScript, path) // without its .git, the files are committed all the same
	}
	if !s.record.hasClone() && (noGit != nil || !s.adoptClone(ctx)) {
		if isNew {
			return "", nil
		}
		return s.linkIfAvailable(ctx), s.keepFolder(ctx)
	}
	sub, err := t.openSubmodule(ctx, s.record)
	if err != nil {
		return "", err
	}
	return s.commit(ctx, sub, message, isNew)
}

// linkIfAvailable is for a submodule with no files to go by. It returns the gitlink's new commit if that can be had, and otherwise its last.
func (s *submoduleStaging) linkIfAvailable(ctx context.Context) string {
	if slices.Contains(s.record.Commits, s.link) {
		return s.record.last()
	}
	_, err := s.outer.repo.findCopy(ctx, s.entry, s.link)
	if err == nil {
		s.record.Copy = submoduleCopy{} // a clone that is left is at another commit
		return s.link
	}
	s.leaveOutLink(s.link)
	if len(s.record.Commits) == 0 {
		return ""
	}
	return s.record.last()
}

func (s *submoduleStaging) leaveOutLink(link string) {
	s.refuse(fmt.Sprintf("the submodule was pointed at %.12s, a commit that neither the user's copy nor its address has", link), "")
}

func (s *submoduleStaging) leaveOut(reason, keptAt string) {
	s.left = append(s.left, tasks.LeftOut{Name: s.outer.fromTop(s.entry.path) + "/", Reason: reason, KeptAt: keptAt})
}

// refuse is leaveOut for what was meant as the work, which must not pass without it.
func (s *submoduleStaging) refuse(reason, keptAt string) {
	s.leaveOut(reason, keptAt)
	top, _ := s.outer.outermost()
	if item := s.left[len(s.left)-1]; top.workHasEnded() && !slices.Contains(top.leftOut.refused, item) {
		top.leftOut.refused = append(top.leftOut.refused, item)
	}
}

// embedScript gives the submodule $1 a .git that is a folder, where git has made it a file that points into the outer repository.
const embedScript = `unset GIT_DIR GIT_WORK_TREE
cd "./$1" && [ -f .git ] || exit 0
dir=$(git rev-parse --resolve-git-dir .git) && cp -R "$dir" .git.new || exit
git config --file .git.new/config --unset core.worktree
rm .git && mv .git.new .git`

// adoptClone gives a clone that the agent or the set-up made a git folder of the daemon's. It reports whether some copy has its first commit.
func (s *submoduleStaging) adoptClone(ctx context.Context) bool {
	record := s.record
	if len(record.Commits) == 0 {
		record.Commits = []string{s.link}
	}
	var err error
	if record.Copy, err = s.outer.repo.findCopy(ctx, s.entry, record.last()); err != nil {
		return false
	}
	sub, err := s.outer.openSubmodule(ctx, record)
	if err != nil || sub.createSubmoduleGitDir(ctx) != nil {
		return false
	}
	s.record = record
	return true
}

// commit commits the work in a submodule's clone, and returns as stage does.
func (s *submoduleStaging) commit(ctx context.Context, sub *Tree, message string, isNew bool) (string, error) {
	agent, err := s.commitFiles(ctx, sub, message)
	if err != nil {
		return "", err
	}
	if head, _ := sub.head(); isNew && !s.canDeliver(ctx, sub, head) {
		return "", nil
	}
	if sub.leftOut.gitDirReason != "" {
		s.leaveOut(sub.leftOut.gitDirReason, "")
	}
	visited := sub.agentReflog(ctx)
	for _, link := range []string{s.published, s.link} {
		if link != "" && !slices.Contains(s.record.Commits, link) && !slices.Contains(visited, link) {
			if err := s.followLink(ctx, sub, link, message); err != nil {
				return "", err
			}
		}
	}
	head, err := sub.head()
	if err != nil {
		return "", err
	}
	if !s.canDeliver(ctx, sub, head) {
		return sub.commit, s.keepPatch(ctx, sub, head)
	}
	if head != sub.commit && !s.record.Copy.Cached {
		if err := sub.exportAndHold(ctx, head); err != nil {
			return "", err
		}
	}
	if agent == nil {
		return head, nil
	}
	if agent.head != head || agent.merging != "" {
		_ = sub.agentGit(ctx, "", io.Discard, `git update-ref HEAD "$1" "$2" && git reset`, head, agent.head) // if it is using git just now, the next save sorts it out
	}
	if !sub.workHasEnded() {
		return head, nil
	}
	return head, s.keepOthers(ctx, sub, head, slices.Concat(visited, agent.others))
}

// workHasEnded is false while the task's agent may still be at work. The caller has locked its branch.
func (t *Tree) workHasEnded() bool {
	top, _ := t.outermost()
	return top.repo.workingOn(top.branch) != top
}

// canDeliver reports whether the user will be able to get a commit: their copy takes any, and without one the address must serve it.
func (s *submoduleStaging) canDeliver(ctx context.Context, sub *Tree, commit string) bool {
	if commit == sub.commit || !s.record.Copy.Cached {
		return true
	}
	_, err := s.outer.repo.findCopy(ctx, s.entry, commit)
	return err == nil
}

// commitFiles is Tree.commitWork for a submodule.
func (s *submoduleStaging) commitFiles(ctx context.Context, sub *Tree, message string) (agent *agentState, err error) {
	if err := sub.inheritSetUp(ctx); err != nil {
		return nil, err
	}
	if agent, err = sub.adoptAgentState(ctx); err != nil {
		return nil, err
	}
	if agent != nil {
		sub.leftOut.known = s.upstreamCommits(ctx, sub, agent.head)
	}
	if err := sub.vetAgentCommits(ctx, agent); err != nil {
		return nil, err
	}
	staged, err := sub.commitFiles(ctx, message)
	if err != nil {
		return nil, err
	}
	s.left = append(s.left, staged.leftInSubmodules...)
	return agent, nil
}

// upstreamCommits returns the newest commit behind head that the agent only fetched, if there is one. The limits do not apply to its files.
func (s *submoduleStaging) upstreamCommits(ctx context.Context, sub *Tree, head string) []string {
	if _, err := os.Lstat(filepath.Join(sub.top, ".git", "FETCH_HEAD")); err == nil && head != sub.commit {
		if _, err := s.outer.repo.findCopy(ctx, s.entry, head); err == nil { // if not, the copy has fetched what there is
			return []string{head}
		}
	}
	list, _ := sub.git(ctx, "rev-list", "--topo-order", "--max-count=100", head, "^"+sub.commit) // without it, all count as the agent's
	for commit := range strings.FieldsSeq(list) {
		if sub.repo.Has(ctx, commit) {
			return []string{commit}
		}
	}
	return nil
}

// agentReflog returns the commits that the agent's HEAD has been at.
func (t *Tree) agentReflog(ctx context.Context) []string {
	out := text.NewBuffer(1 << 20)
	_ = t.agentGit(ctx, "", out, `git rev-list --walk-reflogs HEAD`) // there is none until HEAD moves
	return slices.DeleteFunc(strings.Fields(out.String()), func(id string) bool { return !objectID().MatchString(id) })
}

// followLink brings a submodule's files to a gitlink that changed without them, as a merge or a checkout in the outer repository leaves it.
func (s *submoduleStaging) followLink(ctx context.Context, sub *Tree, link, message string) error {
	head, err := sub.head()
	if err != nil || head == link {
		return err
	}
	if found, err := s.outer.repo.findCopy(ctx, s.entry, link); err != nil || found != s.record.Copy {
		s.leaveOutLink(link)
		return nil
	}
	s.record.Commits = append(s.record.Commits, link)
	if head != sub.commit {
		return sub.mergeAndCommit(ctx, link, message)
	}
	_, err = sub.git(ctx, "checkout", "--quiet", "--force", "--detach", link)
	return err
}

// taskBranch returns the branch that holds a task's commits in each submodule. A merge's checkout has none, but is named for its task.
func (t *Tree) taskBranch() string {
	top, _ := t.outermost()
	return cmp.Or(top.branch, BranchPrefix+filepath.Base(top.top))
}

// exportAndHold sends a commit of a submodule's to the user's copy, where the task's branch keeps it from being pruned.
func (t *Tree) exportAndHold(ctx context.Context, commit string) error {
	if err := t.export(ctx, []string{commit}, t.commit); err != nil {
		return err
	}
	return t.repo.holdCommit(context.WithoutCancel(ctx), t.taskBranch(), commit)
}
