package checkout

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// indexFlag is a mark in the user's index, with which git shows no edits of a file.
type indexFlag struct {
	name string
	// option is that of update-index which sets it, without its dashes.
	option string
}

// indexFlags returns those that some files have.
func (r *Repo) indexFlags(ctx context.Context, w workTree, names []string) (flags []indexFlag) {
	entries, _ := r.paths(ctx, w.top, "ls-files", "-v", "-z") // TAG NAME. Without them, the merge's own error stands
	for _, entry := range entries {
		tag, name, _ := strings.Cut(entry, " ")
		if tag == "H" || !slices.Contains(names, name) {
			continue
		}
		if tag == "S" || tag == "s" {
			flags = append(flags, indexFlag{name, "skip-worktree"})
		}
		if tag == "h" || tag == "s" {
			flags = append(flags, indexFlag{name, "assume-unchanged"})
		}
	}
	return flags
}

func (r *Repo) setIndexFlags(ctx context.Context, w workTree, flags []indexFlag) error {
	for _, flag := range flags {
		if _, err := r.git(ctx, w.top, append(slices.Clip(w.filters), "update-index", "--"+flag.option, "--", flag.name)...); err != nil {
			return fmt.Errorf("cannot mark %s as %s again: %w", flag.name, flag.option, err)
		}
	}
	return nil
}

// explainHiddenEdits adds to git's refusal of a merge, whose advice to commit or stash does nothing for a file with a flag.
func explainHiddenEdits(refusal error, flags []indexFlag) error {
	for _, flag := range flags {
		if refusal != nil && strings.Contains(refusal.Error(), flag.name) {
			refusal = fmt.Errorf("%w\ngit does not show your edits of %s; run `git update-index --no-%s -- %[2]q`, and then commit or stash them", refusal, flag.name, flag.option)
		}
	}
	return refusal
}
