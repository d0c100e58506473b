package logs

import (
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
)

// Piece is part of a log, at its offset.
type Piece struct {
	Start int64
	Data  []byte
}

func (p Piece) end() int64 { return p.Start + int64(len(p.Data)) }

// Append adds a piece to a log in the store, and deletes the pieces between the head and the tail. It is idempotent.
func Append(tx *store.Tx, taskID string, attempt int, p Piece) error {
	err := tx.Exec("INSERT INTO logs (task_id, attempt, start, finish, data) VALUES (?, ?, ?, ?, ?) ON CONFLICT (task_id, attempt, start) DO NOTHING",
		taskID, attempt, p.Start, p.end(), p.Data)
	if tail := p.end() - tailSize; err == nil && tail > headSize {
		err = tx.Exec("DELETE FROM logs WHERE task_id = ? AND attempt = ? AND start >= ? AND finish <= ?", taskID, attempt, headSize, tail)
	}
	return fault.Wrap(err, "cannot store the log of %s", taskID)
}

// End returns the end offset of a log in the store, or 0 if there is none.
func End(tx *store.Tx, taskID string, attempt int) (int64, error) {
	return store.Value[int64](tx, "SELECT finish FROM logs WHERE task_id = ? AND attempt = ? ORDER BY start DESC LIMIT 1", taskID, attempt)
}

// Drop deletes a task's logs from the store.
func Drop(tx *store.Tx, taskID string) error {
	return tx.Exec("DELETE FROM logs WHERE task_id = ?", taskID)
}

// storedLog is one attempt's log in the store.
type storedLog struct {
	tx      *store.Tx
	taskID  string
	attempt int
}

func (s storedLog) pieces(offset, limit int64) ([]Piece, error) {
	const which = " FROM logs WHERE task_id = ? AND attempt = ? AND start > ? AND finish > ?"
	args := []any{s.taskID, s.attempt, offset - pieceSize, offset}
	first, err := store.Value[int64](s.tx, "SELECT start"+which+" ORDER BY start LIMIT 1", args...)
	if err != nil {
		return nil, err
	}
	return store.Rows(s.tx, func(p *Piece) []any { return []any{&p.Start, &p.Data} },
		"SELECT start, data"+which+" AND start < ? ORDER BY start", append(args, max(first, offset)+limit)...)
}
