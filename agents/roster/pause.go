package roster

import (
	"fmt"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
)

// Pause is why a runtime starts no attempts for a time.
type Pause struct {
	Runtime string    `json:"runtime"`
	Until   time.Time `json:"until,omitzero"`
	// Reason says what happened and what to do.
	Reason string `json:"reason,omitempty"`
	// Fixed is set if the provider chose Until, so a person cannot end the pause early.
	Fixed bool `json:"fixed,omitempty"`
	// Limited is set if the provider takes no requests, so that the runtime's fallback may go on with its tasks.
	Limited bool `json:"limited,omitempty"`
	// Login is set if the runtime waits for a person to log in.
	Login bool `json:"login,omitempty"`
	// Failures counts the runtime's own consecutive failures.
	Failures int `json:"failures,omitempty"`
}

// Pauses returns the runtimes that are paused or have been failing, by name.
func Pauses(tx *store.Tx) (map[string]Pause, error) {
	list, err := store.CachedDocs[Pause](tx, "pauses", "")
	pauses := map[string]Pause{}
	for _, p := range list {
		pauses[p.Runtime] = *p
	}
	return pauses, err
}

// Active reports whether the pause is in force.
func (p Pause) Active(tx *store.Tx) bool { return tx.Now.Before(p.Until) }

// Describe says what the pause is for, and when it ends.
func (p Pause) Describe() string {
	return fmt.Sprintf("the runtime %s is paused until %s: %s", p.Runtime, p.Until.UTC().Format(time.RFC3339), p.Reason)
}

// Save stores the pause.
func (p Pause) Save(tx *store.Tx) error {
	return tx.Exec("INSERT INTO pauses (runtime, doc) VALUES (?, ?) ON CONFLICT (runtime) DO UPDATE SET doc = excluded.doc", p.Runtime, store.JSON{V: p})

}

// Delete ends the pause and resets the count of failures.
func (p Pause) Delete(tx *store.Tx) error {
	return tx.Exec("DELETE FROM pauses WHERE runtime = ?", p.Runtime)
}
