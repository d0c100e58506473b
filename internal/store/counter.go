package store

import (
	"errors"
	"slices"
	"strings"
)

// AddToCounter adds delta to a named counter, so that a total can be read without scanning its history.
// The deltas of a group commit are summed in memory and written once.
func AddToCounter(tx *Tx, name string, delta int64) error {
	if tx.groupCounts == nil {
		return errors.New("a snapshot cannot count")
	}
	tx.counts = append(tx.counts, counterValue{name, delta})
	return nil
}

type counterValue struct {
	name  string
	value int64
}

// Counters returns the counters whose names begin with prefix, keyed by the rest of the name.
func Counters(tx *Tx, prefix string) (map[string]int64, error) {
	stored, err := cached(tx, "counters", prefix, func() ([]counterValue, error) {
		return Rows(tx, func(c *counterValue) []any { return []any{&c.name, &c.value} }, "SELECT name, value FROM counters WHERE name > ? AND name < ?", prefix, prefix+"~")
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
	for name, value := range tx.groupCounts {
		add(name, value)
	}
	return counters, err
}

// flushCounters writes the group's deltas, and updates the writer's cached counters rather than dropping them.
func flushCounters(tx *Tx) error {
	known := tx.cache["counters"]
	if len(known) > 16 { // updating this many costs more than reading them again
		clear(known)
	}
	for name, delta := range tx.groupCounts {
		if delta == 0 {
			continue
		}
		for prefix, stored := range known {
			if i := slices.IndexFunc(stored.([]counterValue), func(c counterValue) bool { return c.name == name }); i >= 0 {
				stored.([]counterValue)[i].value += delta
			} else if strings.HasPrefix(name, prefix) {
				delete(known, prefix)
			}
		}
		err := tx.Exec("INSERT INTO counters (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = counters.value + excluded.value", name, delta)
		if err != nil {
			return err
		}
	}
	tx.cache["counters"] = known
	return nil
}
