package memory

import (
	"cmp"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
)

// Imported counts what an import did with its rows.
type Imported struct {
	Imported int `json:"imported" jsonschema:"Rows that were new"`
	Skipped  int `json:"skipped" jsonschema:"Rows that were left out"`
	Updated  int `json:"updated" jsonschema:"Rows that replaced an entry, or became its next version"`
}

// Plus returns a sum.
func (i Imported) Plus(other Imported) Imported {
	return Imported{i.Imported + other.Imported, i.Skipped + other.Skipped, i.Updated + other.Updated}
}

// Import stores rows that have been checked. strategy is what to do with one whose key or id is taken: skip, overwrite or version.
func Import(tx *store.Tx, rows []Entry, strategy string) (done Imported, err error) {
	err = write(tx, func(w writer) error {
		for _, e := range rows {
			if err := w.merge(&e, strategy, &done); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || done.Imported+done.Updated == 0 {
		return done, err
	}
	return done, events.Append(tx, "memory:imported", "", done)
}

func (w writer) merge(e *Entry, strategy string, done *Imported) error {
	e.ID, e.Timestamp = cmp.Or(e.ID, store.NewID("mem")), cmp.Or(e.Timestamp, w.tx.Now)
	byKey, err := w.byKey(e)
	byID, idErr := w.current("id = ?", e.ID)
	switch last := cmp.Or(byKey, byID); {
	case err != nil || idErr != nil:
		return cmp.Or(err, idErr)
	case e.expired(w.tx.Now):
	case last == nil, last.ID == e.ID && last.Version < e.Version: // a later version is no clash
		done.Imported++
		return w.put(e, last != nil)
	case strategy == "overwrite":
		done.Updated++
		return cmp.Or(w.erase("version_of IN (?, ?)", last.ID, e.ID), w.put(e, false))
	case strategy == "version":
		done.Updated++
		e.ID, e.Version = last.ID, last.Version+1
		return w.put(e, true)
	}
	done.Skipped++
	return nil
}
