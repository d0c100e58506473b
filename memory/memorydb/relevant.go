package memorydb

import (
	"slices"

	"github.com/claudeflow/claude-flow/internal/fulltext"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/memory"
)

// Summaries is the namespace of the summaries of agents' ended tasks, keyed by task id.
const Summaries = "tasks"

// Relevant returns the few entries most relevant to a piece of work, without the summaries of the given tasks.
// Notes and summaries have separate quotas, since summaries of similar tasks would crowd out all notes.
func Relevant(tx *store.Tx, work string, tasks []string) ([]*memory.Entry, error) {
	const maxNotes, maxSummaries = 5, 2
	all, err := rank(tx, notesAndRecent, fulltext.Parse(work, false).Words, false)
	if err != nil || len(all.matched) == 0 {
		return nil, err
	}
	noteRank, summaryRank, err := all.splitSummaries()
	if err != nil {
		return nil, err
	}
	summaries, err := summaryRank.best(maxSummaries, tasks)
	if err != nil {
		return nil, err
	}
	notes, err := noteRank.best(maxNotes-len(summaries), nil)
	return append(notes, summaries...), err
}

func (r *ranking) splitSummaries() (notes, summaries ranking, err error) {
	notes, summaries = *r, *r
	if r.cells.notes == 0 {
		notes.matched = nil
		return notes, summaries, nil
	}
	summaries.matched = slices.Clone(r.matched)
	err = summaries.keepNamespace(Summaries)
	notes.keep(false, slices.Values(summaries.matched))
	return notes, summaries, err
}

// best returns up to limit entries, other than those with some keys, that score at least a quarter of the best.
// That is by their local scores, or any word would do for an entry in the same session as the best.
func (r *ranking) best(limit int, exceptKeys []string) (found []*memory.Entry, err error) {
	var floor float32
	for _, slot := range r.top(limit + min(len(exceptKeys), 50)) {
		if len(found) == limit || r.local[slot] < floor {
			continue
		}
		e, err := r.entry(slot)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(exceptKeys, e.Key) {
			found, floor = append(found, e), max(floor, r.local[slot]/4)
		}
	}
	return found, nil
}
