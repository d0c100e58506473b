package checkout

import (
	"context"
	"io"
	"slices"
)

// Landing is one task's candidate, with the log that gets the warnings about its changes.
type Landing struct {
	MergeCandidate
	Log io.Writer
}

// Landings land together. Each is made on the commit of the one before.
type Landings []Landing

// Whole returns the one candidate that has them all.
func (l Landings) Whole() MergeCandidate {
	whole := l[len(l)-1].MergeCandidate
	whole.Onto = l[0].Onto
	return whole
}

// logFor returns the log of the last landing that changes a path, which is from the repository's top.
func (r *Repo) logFor(ctx context.Context, landings Landings, path string) io.Writer {
	for _, l := range slices.Backward(landings[1:]) {
		changed, _ := r.ChangedFiles(ctx, l.Onto, l.Commit) // without them, an earlier landing gets the warning
		if slices.ContainsFunc(changed, func(f FileChange) bool { return f.Name == path }) {
			return l.Log
		}
	}
	return landings[0].Log
}
