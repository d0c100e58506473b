// Package audit records who changed what, and who was refused.
//
// It keeps names and ids, never a call's arguments, so no secret can reach it. Use WithCall for
// writes to the store, Log.RecordChange for a change outside it, and Log.RecordRefusal for refusals.
package audit

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
)

const (
	// Refusals are counted in memory and written in batches, which bounds the rows that a flood adds each second.
	flushDelay  = time.Second
	maxDistinct = 20
)

// Record is one change, or a number of identical refusals.
type Record struct {
	Seq     int64     `json:"seq"`
	At      time.Time `json:"at"`
	Caller  string    `json:"caller"`
	Action  string    `json:"action"`
	Subject string    `json:"subject"` // the id of what was changed, or the reason for a refusal
	Outcome string    `json:"outcome"` // "ok", or the kind of error
	Count   int       `json:"count"`
}

var insert = "INSERT INTO audit (seq, at, caller, action, subject, outcome, count) VALUES (" + store.NextSeq("audit") + ", ?, ?, ?, ?, ?, ?)"

func (r Record) insert(tx *store.Tx) error {
	err := tx.Exec(insert, tx.Now.UnixMilli(), r.Caller, r.Action, r.Subject, r.Outcome, r.Count)
	return fault.Wrap(err, "cannot write to the audit log")
}

type auditedCall struct {
	Record
	rowSeq int64 // the row that RecordChange wrote
}

type callKey struct{}

// WithCall returns a context in which every write that changes a record commits with its audit row.
func WithCall(ctx context.Context, caller, action string) context.Context {
	call := &auditedCall{Record: Record{Caller: caller, Action: action, Outcome: "ok", Count: 1}}
	return store.WithWriteHook(context.WithValue(ctx, callKey{}, call), func(tx *store.Tx) error {
		if tx.Subject == "" {
			return nil
		}
		call.Subject = tx.Subject
		return call.insert(tx)
	})
}

// RecordChange audits a change that is made outside the store. Call it first, so that nothing is done unrecorded.
func (l *Log) RecordChange(ctx context.Context, subject string) error {
	call, ok := ctx.Value(callKey{}).(*auditedCall)
	if !ok {
		return errors.New("a tool that only reads has made a change")
	}
	return l.db.Write(ctx, func(tx *store.Tx) (err error) {
		call.Subject = text.FirstLine(subject, 200)
		if err := call.insert(tx); err != nil {
			return err
		}
		call.rowSeq, err = store.Value[int64](tx, "SELECT MAX(seq) FROM audit")
		return err
	})
}

// MarkFailed corrects the outcome of the row that RecordChange wrote, if there is one.
func (l *Log) MarkFailed(ctx context.Context, outcome string) {
	call, ok := ctx.Value(callKey{}).(*auditedCall)
	if !ok || call.rowSeq == 0 {
		return
	}
	err := l.db.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		return tx.Exec("UPDATE audit SET outcome = ? WHERE seq = ?", outcome, call.rowSeq)
	})
	if err != nil {
		l.log.Error("cannot correct the audit log", zap.Error(err))
	}
}

// Log writes and reads the audit log.
type Log struct {
	db  *store.DB
	log *zap.Logger

	flushing sync.Mutex // held while counts are being written
	mu       sync.Mutex // guards the fields below
	counts   map[Record]int
	timer    *time.Timer
}

// New returns the audit log of db.
func New(db *store.DB, log *zap.Logger) *Log {
	return &Log{db: db, log: log, counts: map[Record]int{}}
}

// RecordRefusal counts a refusal.
func (l *Log) RecordRefusal(caller, action, outcome, reason string) {
	key := Record{Caller: caller, Action: text.FirstLine(action, 80), Outcome: outcome, Subject: text.FirstLine(reason, 200)}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counts[key] == 0 && len(l.counts) >= maxDistinct {
		key = Record{Caller: "others", Action: "others", Outcome: outcome}
	}
	l.counts[key]++
	if l.timer == nil {
		l.timer = time.AfterFunc(flushDelay, l.Flush)
	}
}

// Flush writes the refusals counted so far.
func (l *Log) Flush() {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	l.mu.Lock()
	counts := l.counts
	if l.timer != nil {
		l.timer.Stop()
	}
	l.counts, l.timer = map[Record]int{}, nil
	l.mu.Unlock()
	if len(counts) == 0 {
		return
	}
	err := l.db.Write(context.Background(), func(tx *store.Tx) error {
		for record, count := range counts {
			record.Count = count
			if err := record.insert(tx); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		l.log.Error("cannot write refusals to the audit log", zap.Error(err))
	}
}

// Query selects records.
type Query struct {
	Caller  string `json:"caller,omitempty" jsonschema:"Only this caller's"`
	Action  string `json:"action,omitempty" jsonschema:"Only this method's"`
	Service string `json:"service,omitempty" jsonschema:"Only calls to this upstream server"`
	Refused bool   `json:"refused,omitempty" jsonschema:"Only refusals"`
	store.Page
}

// List returns the matching records, newest first, and how many there are in all.
func (l *Log) List(ctx context.Context, q Query) (records []Record, total int, err error) {
	l.Flush()
	var where store.Where
	where.Equal("caller", q.Caller)
	where.Equal("action", q.Action)
	if q.Service != "" { // whose calls have the subject SERVER:TOOL
		where.And("subject > ? AND subject < ?", q.Service+":", q.Service+";")
	}
	if q.Refused {
		where.And("outcome <> 'ok'")
	}
	err = l.db.Read(ctx, func(tx *store.Tx) error {
		if total, err = store.Value[int](tx, "SELECT COUNT(*) FROM audit"+where.SQL(), where.Args...); err != nil {
			return err
		}
		records, err = store.Rows(tx, func(r *Record) []any {
			return []any{&r.Seq, store.Millis{T: &r.At}, &r.Caller, &r.Action, &r.Subject, &r.Outcome, &r.Count}
		}, "SELECT seq, at, caller, action, subject, outcome, count FROM audit"+where.SQL()+" ORDER BY seq DESC LIMIT ? OFFSET ?",
			append(where.Args, q.Size(), q.Offset)...)
		return err
	})
	return records, total, fault.Wrap(err, "cannot read the audit log")
}

// DeleteExpired deletes a batch of the oldest records before a time, and reports whether there were any.
// It keeps the newest record, from which numbering continues.
func DeleteExpired(tx *store.Tx, before time.Time) (bool, error) {
	last, err := store.Value[int64](tx, "SELECT COALESCE(MAX(seq), 0) FROM (SELECT seq, at FROM audit ORDER BY seq LIMIT 512) oldest"+
		" WHERE at < ? AND seq < (SELECT MAX(seq) FROM audit)", before.UnixMilli())
	if last > 0 {
		err = tx.Exec("DELETE FROM audit WHERE seq <= ? AND at < ?", last, before.UnixMilli())
	}
	return last > 0, fault.Wrap(err, "cannot delete old audit records")
}
