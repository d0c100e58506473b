package runs

import (
	"encoding/json"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
)

// Shared is a saved workflow, kept in a shared store so that every daemon can get it.
type Shared struct {
	Source   string          `json:"source"`
	SavedAt  time.Time       `json:"savedAt"`
	Document json.RawMessage `json:"document"`
}

// Share stores a workflow, replacing any with the same Source.
func Share(tx *store.Tx, w Shared) error {
	return tx.Exec("INSERT INTO workflows (source, doc) VALUES (?, ?) ON CONFLICT (source) DO UPDATE SET doc = excluded.doc", w.Source, store.JSON{V: w})
}

// AllShared returns every stored workflow.
func AllShared(tx *store.Tx) ([]*Shared, error) {
	return store.Docs[Shared](tx, "SELECT doc FROM workflows ORDER BY source")
}
