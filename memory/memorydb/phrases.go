package memorydb

import (
	"slices"
	"strings"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/claudeflow/claude-flow/internal/fulltext"
	"github.com/claudeflow/claude-flow/internal/store"
)

// keepPhrases keeps the matches that have every phrase. The index has no positions, so it reads each that has the phrases' words.
func (r *ranking) keepPhrases(phrases *fulltext.Phrases) error {
	terms := phrases.Terms()
	if len(terms) == 0 || len(r.matched) == 0 {
		return nil
	}
	found, err := readPostings(r.tx, r.cells, terms, nil)
	if err != nil {
		return err
	}
	for _, term := range terms {
		r.keep(true, func(yield func(int) bool) {
			r.cells.occurrences(found[term])(func(slot, _ int) bool { return yield(slot) })
		})
	}
	seqs := make([]int, len(r.matched))
	for i, slot := range r.matched {
		seqs[i] = r.cells.seq(slot)
	}
	slices.Sort(seqs)
	check := &phraseCheck{phrases: phrases}
	for some := range slices.Chunk(seqs, 4*rowsAtOnce) {
		in, args := inList(some)
		targets := []any{&check.seq, check}
		if _, err := store.Rows(r.tx, func(*struct{}) []any { return targets }, "SELECT seq, doc FROM entries WHERE seq "+in, args...); err != nil {
			return err
		}
	}
	r.matched = r.matched[:0]
	for _, seq := range check.passed {
		r.matched = append(r.matched, r.cells.slot(seq))
	}
	return nil
}

// phraseCheck looks for phrases in each entry's record as that is read, so that only one record is held at a time.
type phraseCheck struct {
	phrases *fulltext.Phrases
	passed  []int

	// The rest is about the row in hand. fields are those of indexedText, and point into doc.
	seq    int
	doc    []byte
	fields struct {
		Key     string   `json:"key"`
		Tags    []string `json:"tags"`
		Content string   `json:"content"`
	}
}

// Scan implements sql.Scanner.
func (c *phraseCheck) Scan(src any) error {
	doc, _ := src.(string)
	f := &c.fields
	c.doc, f.Key, f.Tags = append(c.doc[:0], doc...), "", f.Tags[:0]
	if _, err := fastjson.Parse(c.doc, f, fastjson.ZeroCopy|fastjson.DontMatchCaseInsensitiveStructFields); err != nil {
		return err
	}
	if c.phrases.AllIn(f.Key, strings.Join(f.Tags, "\n"), f.Content) {
		c.passed = append(c.passed, c.seq)
	}
	return nil
}
