package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/text"
)

// minSuffix is the shortest suffix that can stand for an id.
const minSuffix = 6

// NewID returns an id such as task_01J…, which sorts after those made before it.
func NewID(prefix string) string { return prefix + "_" + ulid.Make().String() }

// FirstIDAt returns what sorts before the ids that are made at a time or later, and after all others.
func FirstIDAt(prefix string, at time.Time) string {
	var id ulid.ULID
	_ = id.SetTime(min(uint64(max(0, at.UnixMilli())), ulid.MaxTime())) // it fails only past MaxTime
	return prefix + "_" + id.String()
}

// TimeOfID returns when an id was made.
func TimeOfID(id string) time.Time {
	parsed, _ := ulid.Parse(id[strings.LastIndexByte(id, '_')+1:]) // what is no id gives 1970
	return ulid.Time(parsed.Time())
}

// Hash returns the hex SHA-256 that is stored in place of a secret or a long text.
func Hash(value string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(value))) }

// ShortID returns the short form of an id, as the ending columns hold it.
func ShortID(id string) string { return id[max(0, len(id)-minSuffix):] }

// MatchesShortID reports whether ref is a long enough suffix of id, ignoring case.
func MatchesShortID(id, ref string) bool {
	return len(ref) >= minSuffix && strings.HasSuffix(strings.ToUpper(id), strings.ToUpper(ref))
}

// Find returns the record in table whose id is ref, or ends with it. noun names the record in errors.
func Find[T any](tx *Tx, table, noun, ref string) (*T, error) {
	record, err := First(Docs[T](tx, "SELECT doc FROM "+table+" WHERE id = ?", ref))
	if record != nil || err != nil {
		return record, err
	}
	candidates, err := Column[string](tx, "SELECT id FROM "+table+" WHERE ending = ?", strings.ToUpper(ShortID(ref)))
	if err != nil {
		return nil, err
	}
	ids := slices.DeleteFunc(candidates, func(id string) bool { return !MatchesShortID(id, ref) })
	switch len(ids) {
	case 0:
		return nil, fault.New(fault.NotFound, "there is no %s %q; give its id, or at least the last %d characters of it",
			noun, text.FirstLine(ref, 80), minSuffix)
	case 1:
		return Find[T](tx, table, noun, ids[0])
	}
	return nil, fault.New(fault.Conflict, "%q could mean %s; give the whole id", ref, strings.Join(ids, " or "))
}

// IDsWithPrefix returns a table's newest ids that begin with prefix: one more than the 100 that an MCP completion may hold.
// table goes into the SQL as it is, so it must never come from a caller.
func (db *DB) IDsWithPrefix(ctx context.Context, table, prefix string) ([]string, error) {
	return View(ctx, db, func(tx *Tx) ([]string, error) {
		return Column[string](tx, "SELECT id FROM "+table+" WHERE id >= ? AND id < ? ORDER BY id DESC LIMIT 101", prefix, prefix+"~")
	})
}
