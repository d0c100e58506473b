package checkout

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

const (
	// maxLine is how many of a base's newest commits are read.
	maxLine = 500
	// maxRemembered bounds each of a History's memos, in files or in answers.
	maxRemembered = 10_000
	// maxMergedBytes is the size of the largest file whose lines are compared.
	maxMergedBytes = 8 << 20
)

var revertNote = text.LazyRegexp(`(?i)\breverts\s+commit\s+([0-9a-f]{7,64})\b`)

var taskTrailer = text.LazyRegexp(`(?s).*\nTask: (task_\w+)`)

// taskIn returns the last task that a commit's message names in a trailer, or "".
func taskIn(message string) string {
	if match := taskTrailer().FindStringSubmatch(message); match != nil {
		return strings.Clone(match[1])
	}
	return ""
}

// LoggedCommit is a commit, with what it changes in its first parent.
type LoggedCommit struct {
	ID      string
	Parents []string
	Files   []FileChange
	// Reverts has the commits that its message claims to revert, which may be abbreviated.
	Reverts []string
	// Task is the id in its trailer, if it has one.
	Task string
}

// History reads the commits of the user's repository, and remembers some of the answers. It is for one goroutine at a time.
type History struct {
	repo    *Repo
	lines   memo[Base, []LoggedCommit]
	commits memo[string, LoggedCommit]
	diffs   memo[[2]string, []FileChange]
	reverts memo[string, []string]
	merges  memo[[4]string, bool]
}

// History returns a reader that remembers nothing yet.
func (r *Repo) History() *History { return &History{repo: r} }

// memo is a map that starts afresh when it is full.
type memo[K comparable, V any] struct {
	values map[K]V
	size   int
}

func (m *memo[K, V]) put(key K, value V, size int) {
	if m.size += 1 + size; m.values == nil || m.size > maxRemembered {
		m.values, m.size = map[K]V{}, 1+size
	}
	if size < maxRemembered {
		m.values[key] = value
	}
}

// FetchBase updates the ref of a base that is on a remote.
func (r *Repo) FetchBase(ctx context.Context, base Base) error {
	if _, err := r.resolve(ctx, base); err != nil {
		return fmt.Errorf("cannot fetch %s from %s: %w", base.Name, base.Remote, err)
	}
	return nil
}

// BaseHas reports whether a commit is in the history of a base, as that was last seen.
func (r *Repo) BaseHas(ctx context.Context, base Base, commit string) bool {
	return r.Contains(ctx, base.Ref(), commit)
}

// Tips returns the commits of some bases and of all tasks' branches, by ref.
func (h *History) Tips(ctx context.Context, bases []Base) (map[string]string, error) {
	args := []string{"for-each-ref", "--format=%(refname) %(objectname)", "refs/heads/" + BranchPrefix}
	for _, base := range bases {
		args = append(args, base.Ref())
	}
	out, err := h.repo.git(ctx, h.repo.root, args...)
	if err != nil {
		return nil, fmt.Errorf("cannot list the branches: %w", err)
	}
	tips := map[string]string{}
	for line := range strings.Lines(out) {
		ref, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		tips[ref] = commit
	}
	return tips, nil
}

// Line returns the newest commits of a base's first-parent line up to tip, the oldest first.
func (h *History) Line(ctx context.Context, base Base, tip string) (line []LoggedCommit, err error) {
	if known := h.lines.values[base]; len(known) > 0 {
		last := known[len(known)-1].ID
		if last == tip {
			return known, nil
		}
		added, err := h.log(ctx, maxLine, tip, "^"+last) // if the old tip is gone, the whole line is read below
		if err == nil && len(added) > 0 && slices.Index(added[0].Parents, last) == 0 {
			line = slices.Concat(known[max(0, len(known)+len(added)-maxLine):], added)
		}
	}
	if line == nil {
		if line, err = h.log(ctx, maxLine, tip); err != nil {
			return nil, err
		}
	}
	files := 0
	for _, commit := range line {
		files += len(commit.Files)
	}
	h.lines.put(base, line, files)
	return line, nil
}

// Commit returns one commit.
func (h *History) Commit(ctx context.Context, id string) (LoggedCommit, error) {
	if commit, known := h.commits.values[id]; known {
		return commit, nil
	}
	found, err := h.log(ctx, 1, id)
	if err != nil || len(found) == 0 {
		return LoggedCommit{}, err
	}
	h.commits.put(id, found[0], len(found[0].Files))
	return found[0], nil
}

func (h *History) log(ctx context.Context, limit int, revisions ...string) (commits []LoggedCommit, err error) {
	args := []string{
		"-c", "log.showRoot=false", "log", "--first-parent", "--diff-merges=first-parent", "--reverse", "--max-count=" + strconv.Itoa(limit),
		"--no-show-signature", "--encoding=UTF-8", "--format=%H %P%n%B",
	}
	fields, err := h.repo.paths(ctx, h.repo.root, slices.Concat(args, rawDiffOptions, []string{"--end-of-options"}, revisions, []string{"--"})...)
	if err != nil {
		return nil, fmt.Errorf("cannot read the history of %.12s: %w", revisions[0], err)
	}
	for _, diff := range parseRawDiffs(fields) {
		header, message, _ := strings.Cut(diff.header, "\n")
		if ids := strings.Fields(strings.Clone(header)); len(ids) > 0 {
			commits = append(commits, LoggedCommit{ID: ids[0], Parents: ids[1:], Files: diff.files, Reverts: revertsIn(message), Task: taskIn(message)})
		}
	}
	return commits, nil
}

func revertsIn(message string) (commits []string) {
	for _, match := range revertNote().FindAllStringSubmatch(message, maxLine) {
		commits = append(commits, strings.Clone(match[1]))
	}
	return commits
}

// Reverts returns the commits that a commit claims to revert. A merge also makes the claims of the commits that it brings.
func (h *History) Reverts(ctx context.Context, commit LoggedCommit) ([]string, error) {
	if len(commit.Parents) < 2 {
		return commit.Reverts, nil
	}
	if claims, known := h.reverts.values[commit.ID]; known {
		return claims, nil
	}
	messages, err := h.repo.git(ctx, h.repo.root, "log", "--max-count="+strconv.Itoa(maxLine), "--no-show-signature", "--encoding=UTF-8", "--format=%B",
		commit.ID, "^"+commit.Parents[0], "--")
	if err != nil {
		return nil, fmt.Errorf("cannot read what the merge %.12s brought: %w", commit.ID, err)
	}
	claims := revertsIn(messages)
	h.reverts.put(commit.ID, claims, len(claims))
	return claims, nil
}

// Diff returns the files that differ between two commits.
func (h *History) Diff(ctx context.Context, from, to string) ([]FileChange, error) {
	if files, known := h.diffs.values[[2]string{from, to}]; known {
		return files, nil
	}
	files, err := h.repo.diffTrees(ctx, from, to)
	if err == nil {
		h.diffs.put([2]string{from, to}, files, len(files))
	}
	return files, err
}

func (r *Repo) diffTrees(ctx context.Context, from, to string) ([]FileChange, error) {
	fields, err := r.paths(ctx, r.root, slices.Concat([]string{"diff-tree", "-r"}, rawDiffOptions, []string{"--end-of-options", from, to, "--"})...)
	if err != nil {
		return nil, fmt.Errorf("cannot compare %.12s with %.12s: %w", to, from, err)
	}
	return parseRawFiles(fields), nil
}

// Has reports whether the repository has a commit.
func (h *History) Has(ctx context.Context, commit string) bool { return h.repo.Has(ctx, commit) }

// MergeBase returns the commit at which two others parted, or "".
func (h *History) MergeBase(ctx context.Context, a, b string) string {
	return h.repo.MergeBase(ctx, a, b)
}

// Arrival returns the oldest commit of tip's first-parent line that has a commit in its history, or "" if none has.
func (h *History) Arrival(ctx context.Context, commit, tip string) (string, error) {
	if commit == tip {
		return commit, nil
	}
	out, err := h.repo.git(ctx, h.repo.root, "rev-list", "--ancestry-path", "--parents", "--end-of-options", tip, "^"+commit, "--")
	if err != nil {
		return "", fmt.Errorf("cannot look for %.12s in the history of %.12s: %w", commit, tip, err)
	}
	firstParent := map[string]string{} // of each descendant of the commit
	for line := range strings.Lines(out) {
		if ids := strings.Fields(line); len(ids) > 1 {
			firstParent[ids[0]] = ids[1]
		}
	}
	arrival := ""
	for at := tip; firstParent[at] != ""; at = firstParent[at] {
		if arrival = at; firstParent[at] == commit {
			return commit, nil
		}
	}
	return strings.Clone(arrival), nil
}

// Gives reports whether a change, merged into the version onto, gives the version want, byte for byte and with no conflict.
// So a version has all of a change if it is both onto and want.
func (h *History) Gives(ctx context.Context, change FileChange, onto, want FileVersion) (bool, error) {
	before, after := change.Old, change.New
	mode := after.Mode
	if before.Mode == after.Mode {
		mode = onto.Mode
	}
	switch {
	case onto == before || onto == after:
		return want == after, nil
	case !before.isRegular() || !after.isRegular() || !onto.isRegular() || want.Mode != mode:
		return false, nil
	case before.ID == after.ID:
		return want.ID == onto.ID, nil
	case onto.ID == before.ID || onto.ID == after.ID:
		return want.ID == after.ID, nil
	}
	blobs := [4]string{onto.ID, before.ID, after.ID, want.ID}
	if gives, known := h.merges.values[blobs]; known {
		return gives, nil
	}
	gives, err := h.mergeGives(ctx, blobs)
	if err != nil {
		return false, fmt.Errorf("cannot compare the versions of %s: %w", QuoteName(change.Name), err)
	}
	h.merges.put(blobs, gives, 0)
	return gives, nil
}

// mergeGives reports whether the first three blobs, in the order of `git merge-file`, merge into the fourth. Binary and very large files never do.
func (h *History) mergeGives(ctx context.Context, blobs [4]string) (bool, error) {
	r := h.repo
	var contents [4][]byte
	isText := true
	err := r.readBlobs(ctx, gitCall{dir: r.root, env: r.env}, blobs[:], func(i int, content *io.LimitedReader) (err error) {
		contents[i], err = io.ReadAll(io.LimitReader(content, maxMergedBytes))
		isText = isText && content.N == 0 && !bytes.Contains(contents[i], []byte{0})
		return err
	})
	if err != nil || !isText {
		return false, err
	}
	merged, clean, err := r.mergeText(ctx, contents[0], contents[1], contents[2])
	return clean && bytes.Equal(merged, contents[3]), err
}
