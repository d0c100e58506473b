package backlog

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Ref identifies an item. Its title does that, and the rest tells apart items that have the same.
type Ref struct {
	Title string `json:"title"`
	// Context and Detail are digests. Detail is empty for an item that has none.
	Context string `json:"context,omitempty"`
	Detail  string `json:"detail,omitempty"`
	// Others is how many other items had the title, and Before how many of those came before it.
	Others int `json:"others,omitempty"`
	Before int `json:"before,omitempty"`
}

// fold makes alike the ways in which people and editors type one title.
func fold(title string) string {
	return strings.NewReplacer("’", "'", "‘", "'", "“", `"`, "”", `"`).Replace(strings.ToLower(norm.NFC.String(title)))
}

func digest(lines []string) string {
	words := strings.Fields(fold(strings.Join(lines, " ")))
	if len(words) == 0 {
		return ""
	}
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(strings.Join(words, " "))))
}

func setRefs(items []*Item) {
	counts := map[string]int{}
	for _, item := range items {
		title := fold(item.Title)
		item.Ref = Ref{Title: title, Context: digest(item.Context), Detail: digest(item.detail), Before: counts[title]}
		counts[title]++
	}
	for _, item := range items {
		item.Ref.Others = counts[item.Ref.Title] - 1
	}
}

// similarity is higher the more two items with one title have in common, and 0 if they have nothing.
func (r Ref) similarity(other Ref) (n int) {
	if r.Detail == other.Detail && r.Detail != "" {
		n += 2
	}
	if r.Context == other.Context {
		n++
	}
	return n
}

// contradicts reports whether two items with one title differ in both their context and their detail, and so are not the same.
func (r Ref) contradicts(other Ref) bool {
	return r.Context != other.Context && r.Detail != other.Detail
}

// agrees reports whether two items with one title have a context or a detail in common, or have neither at all.
func (r Ref) agrees(other Ref) bool {
	sameContext, sameDetail := r.Context == other.Context, r.Detail == other.Detail
	return sameContext && sameDetail || sameContext && r.Context != "" || sameDetail && r.Detail != ""
}

// Imported is an item that has a task already.
type Imported struct {
	Ref
	// Done says that its task has completed, so that its box may be ticked.
	Done bool
	// Ended says that its task will do no more. An unticked item that is taken for it is never done, so the title is not enough.
	Ended bool
}

// Match returns, for each item that was imported before, its index in earlier. Among items with one title, the most alike are paired first.
func Match(items []*Item, earlier []Imported) map[*Item]int {
	byTitle := map[string][]int{}
	for i, e := range earlier {
		byTitle[e.Title] = append(byTitle[e.Title], i)
	}
	type pair struct {
		item         *Item
		index, score int
	}
	var pairs []pair
	for _, item := range items {
		for _, i := range byTitle[item.Ref.Title] {
			if item.Ref.contradicts(earlier[i].Ref) || earlier[i].Ended && !item.Ticked && !item.Ref.agrees(earlier[i].Ref) {
				continue
			}
			score := 4 * item.Ref.similarity(earlier[i].Ref)
			if item.Ticked == earlier[i].Done {
				score += 2
			}
			if item.Ref.Before == earlier[i].Before {
				score++
			}
			pairs = append(pairs, pair{item, i, score})
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(b.score, a.score) })
	matched, taken := map[*Item]int{}, map[int]bool{}
	for _, p := range pairs {
		if _, has := matched[p.item]; !has && !taken[p.index] {
			matched[p.item], taken[p.index] = p.index, true
		}
	}
	return matched
}
