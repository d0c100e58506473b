package memorydb_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

// version is an entry as a call returned it. It is zero for a call that was refused.
type version struct {
	number  int
	content string
}

// register is the model of one entry. A Revision with no content stands for a read.
var register = porcupine.Model{
	Init: func() any { return version{1, "first"} },
	Step: func(state, input, output any) (bool, any) {
		was, change := state.(version), input.(memorydb.Revision)
		switch {
		case change.Content == "":
			return output == was, was
		case change.ExpectedVersion != 0 && change.ExpectedVersion != was.number:
			return output == version{}, was
		}
		next := version{was.number + 1, change.Content}
		return output == next, next
	},
}

func revise(t *testing.T, db *store.DB, change memorydb.Revision) version {
	var e *memory.Entry
	var err error
	if change.Content == "" {
		e, err = store.View(t.Context(), db, func(tx *store.Tx) (*memory.Entry, error) { return memorydb.Get(tx, change.EntryID) })
	} else {
		e, err = store.Update(t.Context(), db, func(tx *store.Tx) (*memory.Entry, error) { return memorydb.Update(tx, change, memorydb.Author{}) })
	}
	if err == nil {
		return version{e.Version, e.Content}
	} else if !fault.Is(err, fault.Conflict) {
		t.Error(err)
	}
	return version{}
}

func TestVersionedUpdatesAreLinearizable(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		n := notes{t, db}
		id := n.store(memory.Spec{Content: "first"}).ID
		var clock atomic.Int64
		var running sync.WaitGroup
		histories := make([][]porcupine.Operation, 6)
		for client := range histories {
			running.Go(func() {
				random, known := rand.New(rand.NewPCG(uint64(client), 0)), 1
				for i := range 60 {
					change := memorydb.Revision{EntryID: id}
					if kind := random.IntN(10); kind < 6 {
						change.Content, change.ExpectedVersion = fmt.Sprint(client, " ", i), known*min(kind, 1) // now and then, whatever its version
					}
					began := clock.Add(1)
					got := revise(t, db, change)
					histories[client] = append(histories[client], porcupine.Operation{ClientId: client, Input: change, Output: got, Call: began, Return: clock.Add(1)})
					known = max(known, got.number)
				}
			})
		}
		running.Wait()
		history := slices.Concat(histories...)
		if result := porcupine.CheckOperationsTimeout(register, history, testkit.Timeout); result != porcupine.Ok {
			t.Fatalf("the history is %s: %+v", result, history)
		}
		accepted, outcomes := []string{"first"}, map[bool]bool{}
		for _, op := range history {
			change, took := op.Input.(memorydb.Revision), op.Output != version{}
			if change.Content != "" && took {
				accepted = append(accepted, change.Content)
			}
			if change.ExpectedVersion != 0 {
				outcomes[took] = true
			}
		}
		testkit.Equal(t, outcomes, map[bool]bool{true: true, false: true}) // or the history would prove little
		kept := n.find(memorydb.Query{EntryID: id, History: true, Page: store.Page{Limit: 1000}})
		testkit.Equal(t, slices.Sorted(slices.Values(kept)), slices.Sorted(slices.Values(accepted)))
	})
}
