package checkout

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/claudeflow/claude-flow/tasks/backlog"
)

// A checklist's boxes are the daemon's to tick. This file keeps ticks out of a task's work, and puts them in its commit.

// readFile returns a file of a commit in the user's repository, or nil. name is from the top, or with "./" from the project's root.
func (r *Repo) readFile(ctx context.Context, commit, name string) []byte {
	content, _ := r.ReadBlob(ctx, commit+":"+name) // one that is missing, or too large, has no boxes
	return content
}

// OnlyTicks reports whether two commits differ in the boxes of a file, and in nothing else of it. name is a path from the repository's top.
func (r *Repo) OnlyTicks(ctx context.Context, one, other, name string) bool {
	return backlog.OnlyTicks(r.readFile(ctx, one, name), r.readFile(ctx, other, name))
}

// noteBoxes remembers the task's checklist as the work finds it. One with a conflict has an item both ticked and not, so it is left to the merge queue.
func (t *Tree) noteBoxes() {
	if t.checklist != "" {
		_ = editInPlace(t.Dir, t.checklist, func(content []byte) []byte { // it may not be committed
			if !bytes.Contains(content, []byte("\n>>>>>>> ")) {
				t.boxesAtStart = content
			}
			return content
		})
	}
}

// restoreBoxes takes back the ticks that the work has made in the task's checklist, and leaves its other edits.
func (t *Tree) restoreBoxes() {
	if t.boxesAtStart != nil {
		_ = editInPlace(t.Dir, t.checklist, func(content []byte) []byte { return backlog.RestoreBoxes(content, t.boxesAtStart) }) // or else the merge queue does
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
			if ticked[name] = backlog.RestoreBoxes(merged, t.repo.readFile(ctx, onto, name)); !bytes.Equal(ticked[name], merged) {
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
