package memorydb

import (
	"slices"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/memory"
)

// Summaries is the namespace of the summaries of agents' ended tasks, keyed by task id.
const Summaries = "tasks"

// Relevant returns the few entries most relevant to a piece of work, without the summaries of the given tasks.
// Notes and summaries have separate quotas, since summaries of similar tasks would crowd out all notes.
func Relevant(tx *store.Tx, work string, tasks []string) ([]*memory.Entry, error) {
	const maxNotes, maxSummaries = 5, 2
	noteRank, err := rank(tx, notesAndRecent, parseSearch(work).terms, false)
	if err != nil {
		return nil, err
	}
	summaryRank := *noteRank
	summaryRank.matched = slices.Clone(noteRank.matched)
	if err := summaryRank.keepNamespace(Summaries); err != nil {
		return nil, err
	}
	noteRank.keep(false, slices.Values(summaryRank.matched))
	notes, err := noteRank.page(store.Page{Limit: maxNotes})
	if err != nil {
		return nil, err
	}
	summaries, err := summaryRank.page(store.Page{Limit: maxSummaries + min(len(tasks), 50)})
	summaries = topScoring(slices.DeleteFunc(summaries, func(e *memory.Entry) bool { return slices.Contains(tasks, e.Key) }), maxSummaries)
	return append(topScoring(notes, maxNotes-len(summaries)), summaries...), err
}

// topScoring returns up to limit entries that score at least a quarter of the best.
func topScoring(found []*memory.Entry, limit int) []*memory.Entry {
	n := 0
	for n < min(limit, len(found)) && found[n].Score >= found[0].Score/4 {
		n++
	}
	return found[:n]
}
