package memorydb

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/memory"
)

// ImportCounts counts what an import did with its rows.
type ImportCounts struct {
	Imported  int `json:"imported" jsonschema:"Rows that were new"`
	Skipped   int `json:"skipped" jsonschema:"Rows that were left out"`
	Updated   int `json:"updated" jsonschema:"Rows that replaced an entry, or became its next version"`
	Differing int `json:"differing,omitempty" jsonschema:"Skipped rows that differ from what has their key or id"`
}

// Plus returns a sum.
func (i ImportCounts) Plus(other ImportCounts) ImportCounts {
	return ImportCounts{i.Imported + other.Imported, i.Skipped + other.Skipped, i.Updated + other.Updated, i.Differing + other.Differing}
}

// Import stores rows that have been checked. strategy handles a row whose key or id is taken: skip, overwrite or version.
func Import(tx *store.Tx, rows []memory.Entry, strategy string, by Author) (done ImportCounts, err error) {
	err = write(tx, by, func(w writer) error {
		for _, e := range rows {
			if err := w.importRow(&e, strategy, &done); err != nil {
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

func (w writer) importRow(e *memory.Entry, strategy string, done *ImportCounts) error {
	e.ID = cmp.Or(e.ID, store.NewID("mem"))
	e.Timestamp = cmp.Or(e.Timestamp, w.tx.Now)
	if w.by.TaskID != "" {
		e.AgentID, e.TaskID = w.by.AgentID, w.by.TaskID
	}
	// A later version is not a conflict. It is stored even if expired, or the previous version would be current again.
	before, err := entryWhere(w.tx, "id = ?", e.ID)
	if err != nil {
		return err
	}
	if before != nil && before.Version < e.Version && before.Key == e.Key && before.Namespace == e.Namespace {
		done.Imported++
		return w.put(e, before)
	}
	byKey, err := w.byKey(e)
	if err != nil {
		return err
	}
	byID, err := w.eraseIfExpired(before)
	if err != nil {
		return err
	}
	last := cmp.Or(byKey, byID)
	switch {
	case hasExpired(e, w.tx.Now):
		done.Skipped++
		return nil
	case last == nil, last.ID == e.ID && last.Version < e.Version:
		done.Imported++
		return w.put(e, last)
	case strategy == "overwrite":
		done.Updated++
		if err := w.erase("version_of IN (?, ?)", last.ID, e.ID); err != nil {
			return err
		}
		return w.put(e, nil)
	}
	same, err := w.isDuplicate(last, e)
	if err != nil || same || strategy != "version" {
		done.Skipped++
		done.Differing += store.BoolToInt(!same)
		return err
	}
	done.Updated++
	e.ID, e.Version = last.ID, last.Version+1
	if e.Key == "" {
		e.Key, e.Namespace = last.Key, last.Namespace
	}
	return w.put(e, last)
}

// isDuplicate reports whether e equals last, or the earlier version of last that has e's version number.
func (w writer) isDuplicate(last, e *memory.Entry) (bool, error) {
	same := func(v *memory.Entry) bool {
		return v != nil && v.Content == e.Content && v.Type == e.Type && slices.Equal(v.Tags, e.Tags) && bytes.Equal(v.Context, e.Context)
	}
	if same(last) || last.ID != e.ID {
		return same(last), nil
	}
	v, err := entryWhere(w.tx, "version_of = ? ORDER BY seq DESC LIMIT 1 OFFSET ?", e.ID, last.Version-e.Version)
	return same(v), err
}
