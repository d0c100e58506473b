package checkout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/tasks/backlog"
)

// A checklist's boxes are the daemon's to tick. This file keeps ticks out of a task's work, puts them in its commit, and merges them.

// readFile returns a file of a commit in the user's repository, or nil. name is from the top, or with "./" from the project's root.
func (r *Repo) readFile(ctx context.Context, commit, name string) []byte {
	content, _ := r.ReadBlob(ctx, commit+":"+name) // one that is missing, or too large, has no boxes
	return content
}

// OnlyTicks reports whether two commits differ in the boxes of a file, and in nothing else of it. name is a path from the repository's top.
func (r *Repo) OnlyTicks(ctx context.Context, one, other, name string) bool {
	return backlog.OnlyTicks(r.readFile(ctx, one, name), r.readFile(ctx, other, name))
}

// noteBoxes remembers the task's checklist as the work finds it.
func (t *Tree) noteBoxes() {
	if t.checklist != "" {
		_ = editInPlace(t.Dir, t.checklist, func(content []byte) []byte { t.boxesAtStart = content; return content }) // it may not be committed
	}
}

// restoreBoxes takes back the ticks that the work has made in the task's checklist, and leaves its other edits.
func (t *Tree) restoreBoxes() {
	if t.boxesAtStart != nil {
		_ = editInPlace(t.Dir, t.checklist, func(content []byte) []byte { return backlog.WithTicksOf(content, t.boxesAtStart) }) // or else the merge queue does
	}
}

// SetBoxes follows Merge. It leaves the boxes of some checklists as the commit onto has them, apart from those that are given, and returns a commit with that.
// A tick is not work, so none is made if the files are otherwise those of onto. Work lands without a tick that cannot be made.
func (m *Merger) SetBoxes(ctx context.Context, onto string, boxes []backlog.Box, log io.Writer) (string, error) {
	t, merged := m.tree, m.tree.commit
	err := t.setBoxes(ctx, onto, boxes)
	if err == nil {
		return t.commit, nil
	}
	if _, err := t.git(ctx, "reset", "--quiet", "--hard", merged); err != nil {
		return "", err
	}
	Warn(log, "its box is left as it is: %v", err)
	return merged, t.setCommit(merged)
}

func (t *Tree) setBoxes(ctx context.Context, onto string, boxes []backlog.Box) error {
	restored, ticked := map[string][]byte{}, map[string][]byte{}
	for _, box := range boxes {
		name := path.Join(t.Prefix(), box.File)
		if _, read := ticked[name]; !read {
			merged := t.repo.readFile(ctx, t.commit, name)
			if ticked[name] = backlog.WithTicksOf(merged, t.repo.readFile(ctx, onto, name)); !bytes.Equal(ticked[name], merged) {
				restored[name] = ticked[name]
			}
		}
	}
	if err := t.commitContents(ctx, restored); err != nil {
		return err
	}
	if same, err := t.repo.SameFiles(ctx, onto, t.commit); same || err != nil {
		return err
	}
	edits := map[string][]byte{}
	for _, box := range boxes {
		name := path.Join(t.Prefix(), box.File)
		if content := box.Apply(ticked[name]); !bytes.Equal(content, ticked[name]) {
			ticked[name], edits[name] = content, content
		}
	}
	return t.commitContents(ctx, edits)
}

// commitContents gives files other content, and publishes a commit with that.
func (t *Tree) commitContents(ctx context.Context, files map[string][]byte) error {
	if len(files) == 0 {
		return nil
	}
	for name, content := range files {
		entry, err := t.git(ctx, "ls-files", "--stage", "--", name)
		if err == nil {
			mode, _, _ := strings.Cut(entry, " ")
			err = t.replaceFile(ctx, name, mode, content)
		}
		if err != nil {
			return fmt.Errorf("cannot change the boxes of %s: %w", name, err)
		}
	}
	if _, err := t.git(ctx, "commit", "--quiet", "-m", "Change the boxes of a checklist"); err != nil {
		return err
	}
	return t.publish(ctx, "")
}

// replaceFile takes content as git stores it, so that no filter or line ending changes another byte.
func (t *Tree) replaceFile(ctx context.Context, name, mode string, content []byte) error {
	call := t.call()
	call.stdin = bytes.NewReader(content)
	id, err := t.repo.run(ctx, call, "hash-object", "-w", "--stdin")
	if err == nil {
		_, err = t.git(ctx, "update-index", "--cacheinfo", mode+","+id+","+name)
	}
	if err == nil {
		_, err = t.git(ctx, "checkout-index", "--force", "--index", "--", name)
	}
	return err
}

// mergeTicks resolves the conflicts that only ticks cause, as on neighbouring lines, and returns the others.
func (t *Tree) mergeTicks(ctx context.Context, conflicts []string) []string {
	return slices.DeleteFunc(conflicts, func(name string) bool {
		stages, _ := t.paths(ctx, "ls-files", "--unmerged", "-z", "--", name) // MODE ID STAGE\tNAME
		if len(stages) != 3 || slices.ContainsFunc(stages, func(stage string) bool {
			return stage[:len(noMode)] != stages[0][:len(noMode)] || !strings.HasPrefix(stage, "100")
		}) {
			return false
		}
		var sides [3][]byte
		for i, stage := range stages {
			if sides[i], _ = t.repo.readSmallBlob(ctx, t.call(), strings.Fields(stage)[1]); !backlog.MayHaveBoxes(sides[i]) {
				return false
			}
		}
		merged, ok := t.repo.mergeAroundTicks(ctx, sides[0], sides[1], sides[2])
		return ok && t.replaceFile(ctx, name, stages[0][:len(noMode)], merged) == nil
	})
}

// mergeAroundTicks merges two versions of a checklist without their ticks, and then adds those. It is false if neither has any, or the rest conflicts.
func (r *Repo) mergeAroundTicks(ctx context.Context, base, ours, theirs []byte) (merged []byte, ok bool) {
	ourText, theirText := backlog.WithTicksOf(ours, base), backlog.WithTicksOf(theirs, base)
	switch {
	case bytes.Equal(ourText, ours) && bytes.Equal(theirText, theirs):
		return nil, false
	case bytes.Equal(ourText, base):
		merged = theirText
	case bytes.Equal(theirText, base):
		merged = ourText
	default:
		if merged, ok = r.mergeFile(ctx, base, ourText, theirText); !ok {
			return nil, false
		}
	}
	return backlog.CopyTicks(base, theirs, backlog.CopyTicks(base, ours, merged)), true
}

// mergeFile is git's merge of three texts.
func (r *Repo) mergeFile(ctx context.Context, base, ours, theirs []byte) (merged []byte, ok bool) {
	dir, err := os.MkdirTemp("", "claude-flow-merge")
	if err != nil {
		return nil, false
	}
	defer os.RemoveAll(dir)
	args := []string{"merge-file", "--stdout", "--quiet"}
	for i, content := range [][]byte{ours, base, theirs} {
		args = append(args, filepath.Join(dir, fmt.Sprint(i)))
		err = errors.Join(err, os.WriteFile(args[len(args)-1], content, 0o600))
	}
	var out bytes.Buffer
	if err == nil {
		_, err = r.run(ctx, gitCall{dir: r.root, env: r.env, stdout: &out}, args...)
	}
	return out.Bytes(), err == nil
}

// TicksConflict reports whether git would find a conflict between a candidate and a newer commit of its base that is only of the ticks in a checklist.
// file is a path from the project's root.
func (r *Repo) TicksConflict(ctx context.Context, candidate MergeCandidate, tip, file string) bool {
	base, ours, theirs := r.readFile(ctx, candidate.Onto, "./"+file), r.readFile(ctx, tip, "./"+file), r.readFile(ctx, candidate.Commit, "./"+file)
	if bytes.Equal(base, ours) || bytes.Equal(base, theirs) {
		return false
	}
	if _, merges := r.mergeFile(ctx, base, ours, theirs); merges {
		return false
	}
	_, mergesWithout := r.mergeAroundTicks(ctx, base, ours, theirs)
	return mergesWithout
}
