package checkout

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/tasks/backlog"
)

// Ticks says which changes of a box a merge may lose, where the other side has reworded or deleted the item. Any other is a conflict.
type Ticks struct {
	// Own are the boxes that the daemon changes for the work.
	Own []backlog.Box
	// Reverts says that the work is a revert, which has no agent to resolve a conflict. An item that it takes back loses its tick, with a warning.
	Reverts bool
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
		own := slices.DeleteFunc(slices.Clone(t.ticks.Own), func(box backlog.Box) bool { return path.Join(t.Prefix(), box.File) != name })
		merged, ok := backlog.MergeAroundTicks(sides[0], sides[1], sides[2], own, t.repo.textMerge(ctx))
		if !ok || len(merged.TheirsLost) > 0 || len(merged.OursLost) > 0 && !t.ticks.Reverts {
			return false
		}
		for _, item := range merged.OursLost {
			Warn(t.log, "it takes back the item %q of %s, and with it a later change of its box", item.Name(), name)
		}
		return t.replaceFile(ctx, name, stages[0][:len(noMode)], merged.Content) == nil
	})
}

// textMerge returns git's merge of three texts.
func (r *Repo) textMerge(ctx context.Context) backlog.TextMerge {
	return func(base, ours, theirs []byte) ([]byte, bool) {
		merged, clean, _ := r.mergeText(ctx, ours, base, theirs) // what cannot be merged is a conflict
		return merged, clean
	}
}

// mergeText runs `git merge-file`. Unless the merge is clean, its result has conflict markers.
func (r *Repo) mergeText(ctx context.Context, ours, base, theirs []byte) (merged []byte, clean bool, err error) {
	dir, err := os.MkdirTemp("", "claude-flow-merge")
	if err != nil {
		return nil, false, err
	}
	defer os.RemoveAll(dir)
	args := []string{"merge-file", "--stdout", "--quiet"}
	for i, content := range [][]byte{ours, base, theirs} {
		path := filepath.Join(dir, fmt.Sprint(i))
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return nil, false, err
		}
		args = append(args, path)
	}
	var out bytes.Buffer
	_, err = r.run(ctx, gitCall{dir: r.root, env: r.env, stdout: &out}, args...)
	if err != nil && out.Len() > 0 { // it has printed a conflict
		return out.Bytes(), false, ctx.Err()
	}
	return out.Bytes(), err == nil, err
}

// TicksConflict reports whether git would find a conflict between a candidate and a newer commit of its base that is only of the ticks in a checklist.
// To build the candidate again resolves that, or gives it to the agent. file is a path from the project's root.
func (r *Repo) TicksConflict(ctx context.Context, candidate MergeCandidate, tip, file string) bool {
	base, ours, theirs := r.readFile(ctx, candidate.Onto, "./"+file), r.readFile(ctx, tip, "./"+file), r.readFile(ctx, candidate.Commit, "./"+file)
	if bytes.Equal(base, ours) || bytes.Equal(base, theirs) {
		return false
	}
	if _, merges := r.textMerge(ctx)(base, ours, theirs); merges {
		return false
	}
	_, mergesWithout := backlog.MergeAroundTicks(base, ours, theirs, nil, r.textMerge(ctx))
	return mergesWithout
}
