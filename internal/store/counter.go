package store

// Count adds delta to a named counter. Totals are kept this way so that reading one costs the same however long the history.
func Count(tx *Tx, name string, delta int64) error {
	if delta == 0 {
		return nil
	}
	return tx.Exec(`INSERT INTO counters (name, value) VALUES (?, ?)
		ON CONFLICT (name) DO UPDATE SET value = counters.value + excluded.value`, name, delta)
}

// Counters returns the counters whose names begin with prefix, keyed by the rest of the name.
func Counters(tx *Tx, prefix string) (map[string]int64, error) {
	type counter struct {
		name  string
		value int64
	}
	list, err := Rows(tx, func(c *counter) []any { return []any{&c.name, &c.value} },
		"SELECT name, value FROM counters WHERE name > ? AND name < ?", prefix, prefix+"~")
	counters := map[string]int64{}
	for _, c := range list {
		counters[c.name[len(prefix):]] = c.value
	}
	return counters, err
}
