package store

import (
	"errors"
	"slices"
	"strings"
)

// Count adds delta to a named counter. Totals are kept this way so that reading one costs the same however long the history.
// The writes of a group mostly count the same things, so their sums are stored together, in its commit.
func Count(tx *Tx, name string, delta int64) error {
	if tx.group == nil {
		return errors.New("a snapshot cannot count")
	}
	tx.counts = append(tx.counts, count{name, delta})
	return nil
}

type count struct {
	name  string
	value int64
}

// Counters returns the counters whose names begin with prefix, keyed by the rest of the name.
func Counters(tx *Tx, prefix string) (map[string]int64, error) {
	stored, err := remembered(tx, "counters", prefix, func() ([]count, error) {
		return Rows(tx, func(c *count) []any { return []any{&c.name, &c.value} }, "SELECT name, value FROM counters WHERE name > ? AND name < ?", prefix, prefix+"~")
	})
	counters := map[string]int64{}
	add := func(name string, value int64) {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			counters[rest] += value
		}
	}
	for _, c := range slices.Concat(stored, tx.counts) {
		add(c.name, c.value)
	}
	for name, value := range tx.group {
		add(name, value)
	}
	return counters, err
}

// storeCounts keeps what the writer remembers of the counters that it leaves alone, and brings the rest up to date.
func storeCounts(tx *Tx) error {
	known := tx.memo["counters"]
	if len(known) > 16 { // which would cost more to keep up than to read again
		clear(known)
	}
	for name, delta := range tx.group {
		if delta == 0 {
			continue
		}
		for prefix, stored := range known {
			if i := slices.IndexFunc(stored.([]count), func(c count) bool { return c.name == name }); i >= 0 {
				stored.([]count)[i].value += delta
			} else if strings.HasPrefix(name, prefix) {
				delete(known, prefix)
			}
		}
		err := tx.Exec("INSERT INTO counters (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = counters.value + excluded.value", name, delta)
		if err != nil {
			return err
		}
	}
	tx.memo["counters"] = known
	return nil
}
