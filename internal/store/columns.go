package store

import (
	"database/sql"
	"database/sql/driver"
	"time"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/claudeflow/claude-flow/internal/schema"
)

// JSON wraps a value to write to, or a pointer to scan from, a column of JSON text.
type JSON struct{ V any }

// Value implements driver.Valuer.
func (j JSON) Value() (driver.Value, error) {
	data, err := schema.Encode(j.V)
	return string(data), err
}

// Scan implements sql.Scanner.
func (j JSON) Scan(src any) error {
	data, _ := src.(string)
	return fastjson.Unmarshal([]byte(data), j.V)
}

// Millis scans a column of Unix milliseconds into a time.
type Millis struct{ T *time.Time }

// Scan implements sql.Scanner.
func (m Millis) Scan(src any) error {
	millis, _ := src.(int64)
	*m.T = time.UnixMilli(millis).UTC()
	return nil
}

// BoolToInt returns 1 for true and 0 for false.
func BoolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

// NullIfEmpty maps "" to NULL, which is left out of indexes and never violates uniqueness.
func NullIfEmpty(key string) sql.NullString { return sql.NullString{String: key, Valid: key != ""} }

// NullIfZero maps the zero time to NULL, and any other to Unix milliseconds.
func NullIfZero(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMilli(), Valid: !t.IsZero()}
}
