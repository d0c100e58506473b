package memorydb

import (
	"slices"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/memory"
)

// Summaries is the namespace in which each agent's task that has ended has an entry, under its id.
const Summaries = "tasks"

// Notes returns the few entries that bear most on a piece of work, but none that the given tasks wrote to sum themselves up.
// Notes and summaries have places of their own, since the summaries of like tasks would take every place.
func Notes(tx *store.Tx, work string, tasks []string) ([]*memory.Entry, error) {
	const most, mostSummaries = 5, 2
	others, err := rank(tx, notesAndRecent, parseSearch(work).terms, false)
	if err != nil {
		return nil, err
	}
	summed := *others
	summed.matched = slices.Clone(others.matched)
	if err := summed.keepNamespace(Summaries); err != nil {
		return nil, err
	}
	others.keep(false, slices.Values(summed.matched))
	notes, err := others.page(store.Page{Limit: most})
	if err != nil {
		return nil, err
	}
	summaries, err := summed.page(store.Page{Limit: mostSummaries + min(len(tasks), 50)})
	summaries = topScoring(slices.DeleteFunc(summaries, func(e *memory.Entry) bool { return slices.Contains(tasks, e.Key) }), mostSummaries)
	return append(topScoring(notes, most-len(summaries)), summaries...), err
}

// topScoring returns the first entries, as long as they score a quarter of the best.
func topScoring(found []*memory.Entry, most int) []*memory.Entry {
	n := 0
	for n < min(most, len(found)) && found[n].Score >= found[0].Score/4 {
		n++
	}
	return found[:n]
}
