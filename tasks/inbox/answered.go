package inbox

import (
	"slices"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
)

// maxAnswered is how many of the newest approvals Answered sorts. The time of an answer has no column.
const maxAnswered = 1000

// Answered returns the recent approvals that are no longer pending, the newest answer first, and how many there are.
func Answered(tx *store.Tx, page store.Page) ([]Approval, int, error) {
	all, err := store.Docs[Approval](tx, "SELECT doc FROM approvals WHERE status <> 'pending' ORDER BY id DESC LIMIT ?", maxAnswered)
	slices.SortStableFunc(all, func(a, b *Approval) int { return b.DecidedAt.Compare(a.DecidedAt) })
	list := []Approval{}
	rest := all[min(page.Offset, len(all)):]
	for _, a := range rest[:min(page.Size(), len(rest))] {
		list = append(list, *a)
	}
	return list, len(all), fault.Wrap(err, "cannot list the answered approvals")
}
