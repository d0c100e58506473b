package memorydb

import (
	"cmp"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/memory"
)

// writer changes entries, and keeps the index in step.
type writer struct {
	tx    *store.Tx
	index *indexer
	by    Author
}

// Author is who makes a change. Its ids are an attempt's, and empty for any other caller.
type Author struct {
	AgentID, TaskID, SessionID string
	// CannotDelete is set if the caller lacks memory.delete.
	CannotDelete bool
}

func write(tx *store.Tx, by Author, change func(writer) error) error {
	w := writer{tx, &indexer{tx: tx, next: -1, postings: map[string][]byte{}}, by}
	err := change(w)
	if err == nil {
		err = w.index.flush()
	}
	return fault.Wrap(err, "cannot write to the memory")
}

// put stores e as the current version of its id, after last unless that is nil.
func (w writer) put(e, last *memory.Entry) error {
	switch {
	case w.by.AgentID != "" && (e.Namespace == Summaries || last != nil && last.Namespace == Summaries):
		return fault.New(fault.Forbidden, "the namespace %s has the daemon's own summaries, which an agent cannot write; use another", Summaries)
	case w.by.CannotDelete && last != nil && last.ExpiresAt.IsZero() && !e.ExpiresAt.IsZero():
		return fault.New(fault.Forbidden, "%s is kept for good, and a ttl would delete it with all its versions, which needs the permission memory.delete", last.ID)
	case last != nil:
		seq, err := store.Value[int](w.tx, "UPDATE entries SET id = NULL, ending = NULL WHERE id = ? RETURNING seq", e.ID)
		if err != nil {
			return err
		}
		if err := w.index.setState(seq, stateSuperseded); err != nil {
			return err
		}
	}
	seq, err := w.index.add(e)
	if err == nil {
		err = w.tx.Exec(`INSERT INTO entries (seq, id, ending, version_of, namespace, key, agent_id, session_id, type, at, expires_at, doc)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, seq, e.ID, strings.ToUpper(store.ShortID(e.ID)), e.ID, e.Namespace, store.NullIfEmpty(e.Key),
			store.NullIfEmpty(e.AgentID), store.NullIfEmpty(e.SessionID), e.Type, e.Timestamp.UnixMilli(), store.NullIfZero(e.ExpiresAt), store.JSON{V: e})
	}
	for _, tag := range e.Tags {
		if err == nil {
			err = w.tx.Exec("INSERT INTO tags (tag, entry) VALUES (?, ?) ON CONFLICT DO NOTHING", strings.ToLower(tag), seq)
		}
	}
	return err
}

func (w writer) eraseIfExpired(e *memory.Entry) (*memory.Entry, error) {
	if e != nil && hasExpired(e, w.tx.Now) {
		return nil, w.erase("version_of = ?", e.ID)
	}
	return e, nil
}

func (w writer) byKey(e *memory.Entry) (*memory.Entry, error) {
	if e.Key == "" {
		return nil, nil
	}
	e, err := entryWhere(w.tx, "id IS NOT NULL AND key = ? AND namespace = ?", e.Key, e.Namespace)
	if err != nil {
		return nil, err
	}
	return w.eraseIfExpired(e)
}

func (w writer) erase(condition string, args ...any) error {
	seqs, err := store.Column[int](w.tx, "SELECT seq FROM entries WHERE "+condition, args...)
	for _, seq := range seqs {
		e, err := store.First(store.Docs[memory.Entry](w.tx, "DELETE FROM entries WHERE seq = ? RETURNING doc", seq))
		if err != nil {
			return err
		}
		for _, tag := range e.Tags {
			if err := w.tx.Exec("DELETE FROM tags WHERE tag = ? AND entry = ?", strings.ToLower(tag), seq); err != nil {
				return err
			}
		}
		if err := w.index.remove(seq, indexedText(e)); err != nil {
			return err
		}
	}
	return err
}

// save is put with an event.
func (w writer) save(e, last *memory.Entry, eventType string) error {
	if err := w.put(e, last); err != nil {
		return err
	}
	return appendEvent(w.tx, eventType, e)
}

func (w writer) delete(e *memory.Entry) error {
	if err := w.erase("version_of = ?", e.ID); err != nil {
		return err
	}
	return appendEvent(w.tx, "memory:deleted", e)
}

// Store adds an entry, or the next version of the one that has its key.
func Store(tx *store.Tx, s memory.Spec, by Author) (*memory.Entry, error) {
	e := &memory.Entry{
		ID: store.NewID("mem"), Namespace: s.Namespace, Key: s.Key, AgentID: s.AgentID, SessionID: s.SessionID, TaskID: by.TaskID,
		Type: s.Type, Content: s.Content, Context: s.Context, Tags: s.Tags, Timestamp: tx.Now,
	}
	if s.TTL > 0 {
		e.ExpiresAt = tx.Now.Add(s.TTL.Std()).Truncate(time.Millisecond)
	}
	if err := Normalize(e); err != nil {
		return nil, err
	}
	if s.ParentID != "" {
		parent, err := Get(tx, s.ParentID)
		if err != nil {
			return nil, err
		}
		e.ParentID = parent.ID
	}
	return e, write(tx, by, func(w writer) error {
		last, err := w.byKey(e)
		if err != nil {
			return err
		} else if last == nil {
			return w.save(e, nil, "memory:created")
		}
		e.ID, e.Version = last.ID, last.Version+1
		return w.save(e, last, "memory:updated")
	})
}

// Update stores the next version of an entry.
func Update(tx *store.Tx, c Revision, by Author) (*memory.Entry, error) {
	if c.Content == "" && c.Tags == nil && c.Context == nil {
		return nil, fault.New(fault.Invalid, "give content, tags or context to change")
	}
	e, err := Get(tx, c.EntryID)
	if err != nil {
		return nil, err
	} else if c.ExpectedVersion != 0 && c.ExpectedVersion != e.Version {
		return nil, fault.New(fault.Conflict, "%s is at version %d, not %d; read it again, and make your change to that", e.ID, e.Version, c.ExpectedVersion)
	}
	e.Content, e.Version, e.Timestamp = cmp.Or(c.Content, e.Content), e.Version+1, tx.Now
	if e.TaskID != "" || by.TaskID != "" { // an attempt is credited with its own words, and no others
		e.AgentID, e.TaskID, e.SessionID = by.AgentID, by.TaskID, by.SessionID
	}
	if c.Tags != nil {
		e.Tags = c.Tags
	}
	if c.Context != nil {
		e.Context = c.Context
	}
	if err := Normalize(e); err != nil {
		return nil, err
	}
	return e, write(tx, by, func(w writer) error { return w.save(e, e, "memory:updated") })
}

// Delete removes an entry, with every version of it.
func Delete(tx *store.Tx, ref string) (*memory.Entry, error) {
	e, err := Get(tx, ref)
	if err != nil {
		return nil, err
	}
	return e, write(tx, Author{}, func(w writer) error { return w.delete(e) })
}

// sweepBatch keeps other writers from waiting long.
const sweepBatch = 50

// Sweep deletes some of the versions that have expired, or were stored before a time. It reports whether there may be more.
// Deleting a current version deletes the earlier ones too. When none is due, it purges some words that deleted entries left in the index.
func Sweep(tx *store.Tx, storedBefore time.Time) (more bool, err error) {
	var due []int
	for column, limit := range map[string]time.Time{"expires_at <=": tx.Now, "at <": storedBefore} {
		seqs, err := store.Column[int](tx, "SELECT seq FROM entries WHERE "+column+" ? LIMIT ?", limit.UnixMilli(), sweepBatch)
		if err != nil {
			return false, err
		}
		due = append(due, seqs...)
	}
	if len(due) == 0 {
		more, err = purge(tx)
		return more, fault.Wrap(err, "cannot purge the memory's index")
	}
	return true, write(tx, Author{}, func(w writer) error {
		for _, seq := range due {
			e, err := entryWhere(tx, "seq = ? AND id IS NOT NULL", seq)
			if e != nil {
				err = w.delete(e)
			} else if err == nil {
				err = w.erase("seq = ?", seq)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
