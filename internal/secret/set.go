package secret

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"
	"sort"
	"strings"
)

// Set finds secrets in text, in one pass however many it has. It never changes. A nil Set knows only the shapes.
type Set struct {
	values       []string // sorted
	fingerprints []Fingerprint
	// starts has a bit for the first three bytes of all that the Set looks for.
	starts [startCount / 64]uint64
	// wholeOnly passes over what shortening a text may have left of a secret.
	wholeOnly bool
}

const startCount = 1 << 15

func startOf(s string) uint16 {
	return uint16((uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16) * 2654435761 >> 17)
}

// Fingerprint lets a Set find a secret that it is not told, so that a secret of one machine's need not be sent or stored.
type Fingerprint struct {
	Start  uint16 `json:"start"`
	Length int    `json:"length"`
	Digest string `json:"digest"`
}

// Digest identifies a value without showing it.
func Digest(value string) string {
	sum := sha256.Sum256([]byte(value))
	return hex.EncodeToString(sum[:16])
}

// Fingerprints returns those of the values, and of their encoded forms.
func Fingerprints(values []string) (fingerprints []Fingerprint) {
	for _, value := range forms(values) {
		fingerprints = append(fingerprints, Fingerprint{startOf(value), len(value), Digest(value)})
	}
	return fingerprints
}

// forms returns the values that are no ordinary words, each also as a URL and a JSON string would hold it.
func forms(values []string) (all []string) {
	for _, value := range values {
		if value = strings.TrimSpace(value); !isOrdinary(value) {
			quoted := quote(value)
			all = append(all, value, url.QueryEscape(value), url.User(value).String(), quoted[1:len(quoted)-1])
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func quote(s string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // any string can be encoded
	return strings.TrimSuffix(quoted.String(), "\n")
}

// cutMark is what package text leaves where it has shortened something.
const cutMark = "…"

var shapesOnly = func() *Set {
	s := &Set{}
	s.mark(startOf(keyPrefix))
	s.mark(startOf(cutMark))
	for _, t := range shapes {
		s.mark(startOf(t.prefix))
	}
	return s
}()

func (s *Set) mark(start uint16) { s.starts[start%startCount/64] |= 1 << (start % 64) }

// NewSet returns the Set of some values.
func NewSet(values []string, fingerprints ...Fingerprint) *Set {
	return shapesOnly.With(values, fingerprints...)
}

// With returns a Set that has more secrets than s.
func (s *Set) With(values []string, fingerprints ...Fingerprint) *Set {
	if s == nil {
		s = shapesOnly
	}
	if len(values)+len(fingerprints) == 0 {
		return s
	}
	next := *s
	next.values = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.values, forms(values)))))
	for _, value := range next.values {
		next.mark(startOf(value))
	}
	next.fingerprints = slices.Clip(next.fingerprints)
	for _, f := range fingerprints {
		if f.Length >= minLength && !slices.Contains(next.fingerprints, f) {
			next.fingerprints = append(next.fingerprints, f)
			next.mark(f.Start)
		}
	}
	return &next
}

// Match is where a text has a secret.
type Match struct {
	Start, End int
	// Kind names it for a person, such as "a GitHub token".
	Kind string
}

const knownName = "a value from the environment or a .env file"

// find returns the secrets that start in text[from:], in order. Unless text is final it stops where more text could
// change the answer, and returns that place as done.
func (s *Set) find(text string, from int, final bool) (matches []Match, done int) {
	if s == nil {
		s = shapesOnly
	}
	done = len(text)
	for i := s.nextStart(text, from); i < len(text); i = s.nextStart(text, i+1) {
		found, open := s.matchAt(text, i)
		if open && !final {
			done = i
			break
		}
		matches = append(matches, found...)
	}
	slices.SortStableFunc(matches, func(a, b Match) int { return a.Start - b.Start })
	var joined []Match
	for _, m := range matches {
		if last := len(joined) - 1; last >= 0 && m.Start < joined[last].End { // one secret may hold another, or overlap it
			joined[last].End = max(joined[last].End, m.End)
		} else {
			joined = append(joined, m)
		}
	}
	return joined, done
}

// nextStart returns the first place from i on at which a secret may start. The last two bytes always may.
// It reads every byte that a task prints, and a Set never changes, so the race detector is kept out.
//
//go:norace
func (s *Set) nextStart(text string, i int) int {
	for ; i+3 <= len(text); i++ {
		if start := startOf(text[i : i+3]); s.starts[start/64]&(1<<(start%64)) != 0 {
			break
		}
	}
	return i
}

// matchAt returns the secrets that begin, or are announced, at text[i]. open says that more text could change the answer.
func (s *Set) matchAt(text string, i int) (matches []Match, open bool) {
	rest := text[i:]
	begins := func(prefix string) bool {
		open = open || len(rest) < len(prefix) && strings.HasPrefix(prefix, rest)
		return strings.HasPrefix(rest, prefix)
	}
	if candidates := shapesByFirstByte[rest[0]]; len(candidates) > 0 && startsWord(text, i) {
		for _, t := range candidates {
			if begins(t.prefix) {
				length, more := t.match(rest[len(t.prefix):], s.wholeOnly)
				if open = open || more; length > 0 {
					matches = append(matches, Match{i, i + len(t.prefix) + length, t.name})
				}
			}
		}
	}
	if begins(keyPrefix) {
		lines, more := keyLines(text, i+len(keyPrefix))
		matches, open = append(matches, lines...), open || more
	}
	for _, value := range s.candidates(rest) {
		if begins(value) {
			matches = append(matches, Match{i, i + len(value), knownName})
		} else if m, found := cutPart(text, i, value); found && !s.wholeOnly {
			matches = append(matches, m)
		}
	}
	for _, f := range s.fingerprints {
		switch {
		case len(rest) < 3:
			open = open || !strings.HasSuffix(rest, "\n")
		case startOf(rest) != f.Start:
		case len(rest) < f.Length:
			open = true
		case Digest(rest[:f.Length]) == f.Digest:
			matches = append(matches, Match{i, i + f.Length, knownName})
		}
	}
	return matches, open
}

// candidates returns the values that could begin a text, or be cut at its beginning.
func (s *Set) candidates(text string) []string {
	if text[0] == cutMark[0] {
		return s.values
	}
	first := sort.Search(len(s.values), func(i int) bool { return s.values[i][0] >= text[0] })
	end := first
	for end < len(s.values) && s.values[end][0] == text[0] {
		end++
	}
	return s.values[first:end]
}

func isCut(s string) bool {
	return strings.HasPrefix(strings.TrimLeft(s[:min(len(s), 5)], "\n "), cutMark)
}

// cutPart finds what shortening a text has left of a value: its beginning at text[i], or its end after a cutMark there.
func cutPart(text string, i int, value string) (m Match, found bool) {
	if after, isMark := strings.CutPrefix(text[i:], cutMark); isMark {
		after = strings.TrimPrefix(after, "\n")
		for start := len(text) - len(after); len(value) >= minLength; value = value[1:] {
			if strings.HasPrefix(after, value) {
				return Match{start, start + len(value), knownName}, true
			}
		}
		return m, false
	}
	n := 0
	for n < len(value) && i+n < len(text) && text[i+n] == value[n] {
		n++
	}
	return Match{i, i + n, knownName}, n >= minLength && isCut(text[i+n:])
}

// Find returns the secrets in a text.
func (s *Set) Find(text string) (values []string) {
	matches, _ := s.find(text, 0, true)
	for _, m := range matches {
		values = append(values, text[m.Start:m.End])
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// Mask replaces each secret in a text with Placeholder.
func (s *Set) Mask(text string) string {
	matches, _ := s.find(text, 0, true)
	if len(matches) == 0 {
		return text
	}
	var masked strings.Builder
	at := 0
	for _, m := range matches {
		masked.WriteString(text[at:m.Start] + Placeholder)
		at = m.End
	}
	return masked.String() + text[at:]
}

// Mask is Set.Mask for some values.
func Mask(text string, secrets []string) string { return NewSet(secrets).Mask(text) }

// MaskJSON masks each string in a JSON value, however it is escaped, and leaves the rest as it is written.
func (s *Set) MaskJSON(value json.RawMessage) json.RawMessage { return MaskStrings(value, s.Mask) }

// MaskStrings passes each JSON string in a text through mask. All that mask does not change stays as it is written.
func MaskStrings(value []byte, mask func(string) string) []byte {
	var masked json.RawMessage
	copied := 0
	for i := 0; i < len(value); i++ {
		if value[i] != '"' {
			continue
		}
		start := i
		for i++; i < len(value) && value[i] != '"'; i++ {
			if value[i] == '\\' {
				i++
			}
		}
		var text string
		if i >= len(value) || json.Unmarshal(value[start:i+1], &text) != nil {
			continue
		}
		if hidden := mask(text); hidden != text {
			masked, copied = append(append(masked, value[copied:start]...), quote(hidden)...), i+1
		}
	}
	if masked == nil {
		return value
	}
	return append(masked, value[copied:]...)
}
