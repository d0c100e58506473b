package checkout

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/tasks/backlog"
)

// A user's checklist usually has edits that are not committed. This file ticks it in the user's work tree, and changes nothing else there.

// TickUncommitted changes a box in the user's own copy of a checklist, if the item is not committed there, so that no commit could.
// tree is a linked work tree, or empty for the root.
func (r *Repo) TickUncommitted(ctx context.Context, tree string, box backlog.Box) error {
	r.editing.Lock()
	defer r.editing.Unlock()
	dir := cmp.Or(tree, r.root)
	if committed, _ := r.readSmallBlob(ctx, gitCall{dir: dir, env: r.env}, "HEAD:./"+box.File); box.IsIn(committed) {
		return nil
	}
	if err := editInPlace(dir, box.File, box.Apply); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// editInPlace writes only the bytes that change, and not at all if none does. It follows no symlink.
func editInPlace(dir, name string, edit func([]byte) []byte) error {
	if info := fileIn(dir, name); info == nil || !info.Mode().IsRegular() || info.Size() > backlog.MaxBytes {
		return fs.ErrNotExist
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	before, err := root.ReadFile(name)
	if err != nil {
		return err
	}
	after := edit(before)
	if bytes.Equal(before, after) {
		return nil
	}
	file, err := root.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if len(after) != len(before) { // a box was typed as []
		_, err = file.WriteAt(after, 0)
		return errors.Join(err, file.Truncate(int64(len(after))), file.Close())
	}
	for i := 0; i < len(after) && err == nil; i++ {
		if after[i] != before[i] {
			_, err = file.WriteAt(after[i:i+1], int64(i))
		}
	}
	return errors.Join(err, file.Close())
}

// editedChecklist is a file that the user has edited, and in which a fast-forward changes only boxes.
type editedChecklist struct {
	name          string
	before, after []byte
	// staged is the file in the user's index, and landed in the new commit.
	staged, landed FileVersion
}

// editedChecklists returns those among the files that a fast-forward to a commit changes. Any with a flag may be edited.
func (r *Repo) editedChecklists(ctx context.Context, w workTree, changed []string, flags []indexFlag, commit string) (found []editedChecklist) {
	edited, _ := r.paths(ctx, w.top, append(slices.Clip(w.filters), "diff-index", "-z", "--name-only", "--no-renames", "--ignore-submodules=all", w.head, "--")...) // without them, the merge's own error stands
	for _, flag := range flags {
		edited = append(edited, flag.name)
	}
	slices.Sort(edited)
	for _, name := range slices.Compact(edited) {
		if !slices.Contains(changed, name) {
			continue
		}
		c := editedChecklist{name: name, before: r.readFile(ctx, w.head, name), after: r.readFile(ctx, commit, name), staged: FileVersion{noMode, strings.Repeat("0", len(commit))}}
		if !backlog.OnlyTicks(c.before, c.after) {
			continue
		}
		staged, stagedErr := r.paths(ctx, w.top, "ls-files", "--stage", "-z", "--", name) // MODE ID STAGE\tNAME
		landed, landedErr := r.paths(ctx, w.top, "ls-tree", "-z", commit, "--", name)     // MODE TYPE ID\tNAME
		if stagedErr != nil || landedErr != nil || len(staged) > 1 || len(landed) != 1 {
			continue
		}
		if len(staged) == 1 {
			c.staged = FileVersion{strings.Fields(staged[0])[0], strings.Fields(staged[0])[1]}
		}
		c.landed = FileVersion{strings.Fields(landed[0])[0], strings.Fields(landed[0])[2]}
		found = append(found, c)
	}
	return found
}

// moveAroundEdits runs a fast-forward, move, that git has refused for the sake of some checklists.
// Git leaves alone a file whose index entry is the new one already. The ticks are then copied to the user's version, and to what was staged.
func (r *Repo) moveAroundEdits(ctx context.Context, w workTree, checklists []editedChecklist, flags []indexFlag, move func() error, landings Landings) error {
	stage := func(pick func(editedChecklist) FileVersion) error {
		var entries strings.Builder
		for _, c := range checklists {
			v := pick(c)
			fmt.Fprintf(&entries, "%s %s\t%s\x00", v.Mode, v.ID, c.name)
		}
		_, err := r.run(ctx, gitCall{dir: w.top, env: r.env, stdin: strings.NewReader(entries.String())}, append(slices.Clip(w.filters), "update-index", "-z", "--index-info")...)
		if err != nil {
			return err
		}
		return r.setIndexFlags(ctx, w, flags) // which new entries lack
	}
	err := stage(func(c editedChecklist) FileVersion { return c.landed })
	if err != nil {
		return err
	}
	if err := move(); err != nil {
		return errors.Join(err, stage(func(c editedChecklist) FileVersion { return c.staged }))
	}
	for _, c := range checklists {
		for _, l := range landings {
			r.copyTicks(ctx, l, w.top, c.name)
		}
	}
	if err := stage(func(c editedChecklist) FileVersion { return r.stagedWithTicks(ctx, c) }); err != nil {
		for _, c := range checklists {
			Warn(r.logFor(ctx, landings, c.name), "the work has landed, but your edits of %s are no longer staged: %v", c.name, err)
		}
	}
	return nil
}

// copyTicks changes in the user's version of a checklist the boxes that a landing changes, and warns of those that it cannot.
func (r *Repo) copyTicks(ctx context.Context, l Landing, top, name string) {
	before, after := r.readFile(ctx, l.Onto, name), r.readFile(ctx, l.Commit, name)
	if bytes.Equal(before, after) {
		return
	}
	var lost []*backlog.Item
	err := editInPlace(top, name, func(content []byte) []byte {
		content, lost = backlog.CopyTicks(before, after, content)
		return content
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		Warn(l.Log, "the work has landed, but its box in your %s is not ticked: %v", filepath.Join(top, name), err)
	}
	for _, item := range lost {
		verb := "tick"
		if item.Ticked {
			verb = "untick"
		}
		Warn(l.Log, "the commit %ss %q, which is reworded or deleted in your %s; %[1]s it there too, or your next commit undoes that", verb, item.Name(), filepath.Join(top, name))
	}
}

// stagedWithTicks returns the version that was staged, with the new ticks if they can be added.
func (r *Repo) stagedWithTicks(ctx context.Context, c editedChecklist) FileVersion {
	content, err := r.ReadBlob(ctx, c.staged.ID)
	if err != nil {
		return c.staged
	}
	content, _ = backlog.CopyTicks(c.before, c.after, content) // copyTicks warns of an item that the user has reworded
	id, err := r.run(ctx, gitCall{dir: r.root, env: r.env, stdin: bytes.NewReader(content)}, "hash-object", "-w", "--stdin")
	if err != nil {
		return c.staged
	}
	return FileVersion{c.staged.Mode, id}
}
