package flow

import (
	"encoding/json"

	"github.com/claudeflow/claude-flow/internal/store"
)

// Shared is a workflow that was saved through one of the daemons of a shared store.
type Shared struct {
	// Seq rises with each that is saved.
	Seq      int64           `json:"seq"`
	Source   string          `json:"source"`
	Document json.RawMessage `json:"document"`
}

// Share stores a workflow in place of any that had its file.
func Share(tx *store.Tx, w Shared) (err error) {
	if w.Seq, err = store.Value[int64](tx, "SELECT "+store.Next("workflows")); err != nil {
		return err
	}
	return tx.Exec("INSERT INTO workflows (source, seq, doc) VALUES (?, ?, ?) ON CONFLICT (source) DO UPDATE SET seq = excluded.seq, doc = excluded.doc", w.Source, w.Seq, store.JSON{V: w})
}

// SharedSince returns those that were saved after seq, in order.
func SharedSince(tx *store.Tx, seq int64) ([]*Shared, error) {
	return store.Docs[Shared](tx, "SELECT doc FROM workflows WHERE seq > ? ORDER BY seq", seq)
}
