package main

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

const tableHead = "| Id | Measure | Ours | The other's | Ratio | Target | Holds |\n|---|---|--:|--:|--:|---|---|\n"

// figure names one reading of a side.
type figure struct {
	side *side
	name string
}

// row is a line of the table. With no other figure, its target is for ours itself; with one, for their ratio.
type row struct {
	id, measure, unit string
	ours, other       figure
	target            target
	// speedup makes the ratio the other's time over ours.
	speedup bool
	// worst shows the highest of the repeats, where a median would hide a fault.
	worst bool
}

// target is a bound. The zero value is none, for a row that only gives context.
type target struct {
	relation relation
	bound    float64
}

type relation string

const (
	atLeast relation = "≥"
	atMost  relation = "≤"
	above   relation = ">"
	below   relation = "<"
)

func (t target) verdict(value float64) string {
	holds, bounded := map[relation]bool{
		atLeast: value >= t.bound, atMost: value <= t.bound, above: value > t.bound, below: value < t.bound,
	}[t.relation]
	switch {
	case !bounded:
		return ""
	case holds:
		return "yes"
	}
	return "**no**"
}

func (r row) format(got outcomes) string {
	ours, oursText, ok := r.cell(got, r.ours)
	judged, scale := ours, " "+r.unit
	var otherText, ratio, goal string
	if r.other.side != nil {
		other, text, otherOK := r.cell(got, r.other)
		otherText, scale, ok = text, "×", ok && otherOK
		if judged = ours / other; r.speedup {
			judged, scale = other/ours, "× faster"
		}
		if ok {
			ratio = number(judged) + scale
		}
	}
	if r.target.relation != "" {
		goal = fmt.Sprintf("%s %g%s", r.target.relation, r.target.bound, scale)
	}
	verdict := "unknown"
	if ok {
		verdict = r.target.verdict(judged)
	}
	return "| " + strings.Join([]string{r.id, r.measure, oursText, otherText, ratio, goal, verdict}, " | ") + " |\n"
}

func (r row) cell(got outcomes, f figure) (value float64, text string, ok bool) {
	o := got[f.side]
	switch {
	case o == nil:
		return 0, "skipped", false
	case errors.Is(o.err, errUnavailable):
		return 0, "could not be installed or run", false
	case o.err != nil:
		return 0, "failed", false
	}
	if value = median(o.values[f.name]); r.worst {
		value = slices.Max(o.values[f.name])
	}
	return value, number(value) + " " + r.unit, true
}

// number writes three significant digits, or a whole number with its thousands marked.
func number(value float64) string {
	if value == 0 {
		return "0"
	} else if math.Abs(value) < 100 {
		return strconv.FormatFloat(value, 'f', 2-int(math.Floor(math.Log10(math.Abs(value)))), 64)
	}
	digits := strconv.FormatFloat(value, 'f', 0, 64)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func (r readings) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(r)) {
		parts = append(parts, name+"="+number(r[name]))
	}
	return strings.Join(parts, " ")
}
