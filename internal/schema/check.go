package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/text"
)

// maxProblems bounds the report on input that is wrong throughout.
const maxProblems = 100

// Report is what is wrong with a value.
type Report struct {
	Problems    []string
	Paths       []string   // the path of each problem. A field whose own value is wrong is removed from the value
	Unknown     []string   // paths of fields that the schema does not have; they are removed too
	ValidFields [][]string // for each unknown field, the valid fields of its object
	Values      []any      // for each unknown field, its value

	changed bool
	fields  []string // the valid fields of the first object that has an unknown one
}

// Check finds every way in which value departs from s. A null field counts as absent, and is removed.
func Check(s *Schema, value any) Report {
	var r Report
	r.checkValue(s, value, "")
	return r
}

// IsSecondSpelling reports whether Unknown[i] is a valid field that Coerce left alone, since its object has it in another spelling too.
func (r Report) IsSecondSpelling(i int) bool {
	name := Fold(r.Unknown[i][strings.LastIndexByte(r.Unknown[i], '.')+1:])
	return slices.ContainsFunc(r.ValidFields[i], func(valid string) bool { return Fold(valid) == name })
}

// Err is the Invalid error for a report in which unknown fields count as problems, or nil.
func (r Report) Err() error {
	for _, path := range r.Unknown {
		r.add("Unknown field: %s", path)
	}
	if len(r.Problems) == 0 {
		return nil
	}
	e := &fault.Error{Kind: fault.Invalid, Message: strings.Join(r.Problems, "; "), Problems: r.Problems}
	if len(r.Unknown) > 0 && len(r.fields) > 0 {
		e.Message += "; the fields there are " + strings.Join(r.fields, ", ")
	} else if len(r.Unknown) > 0 {
		e.Message += "; there are no fields"
	}
	return e
}

// CheckParams checks a JSON object against s, and returns it without null fields or MCP's _meta.
func CheckParams(s *Schema, data json.RawMessage) (json.RawMessage, error) {
	if len(data) == 0 || string(data) == "null" {
		data = json.RawMessage("{}")
	}
	value, err := Parse(data)
	if err != nil {
		return nil, fault.New(fault.Invalid, "params is not JSON: %v", err)
	}
	// Only the last value of a duplicate key is checked, but a struct would be filled from both.
	repeats := RepeatsKey(data, value)
	report := Check(s, value)
	if i := slices.Index(report.Unknown, "_meta"); i >= 0 {
		report.Unknown = slices.Delete(report.Unknown, i, i+1)
	}
	if err := report.Err(); err != nil {
		return nil, err
	}
	if report.changed || repeats {
		return json.Marshal(value)
	}
	return data, nil
}

// add records a problem, whose format takes the path first.
func (r *Report) add(format, path string, args ...any) {
	if len(r.Problems) < maxProblems {
		r.Problems = append(r.Problems, fmt.Sprintf(format, append([]any{path}, args...)...))
		r.Paths = append(r.Paths, path)
	}
}

func (r *Report) checkValue(s *Schema, value any, path string) {
	if IsDuration(s) {
		if _, err := parseDuration(fmt.Sprint(value)); err != nil {
			r.add("%s must be %s, not %s", path, durationNote, describeValue(value))
		}
		return
	}
	if s.Type == "" || s.Comment == scalarNote && typeOf(value) == "integer" {
		return
	}
	if got := typeOf(value); got != s.Type && (got != "integer" || s.Type != "number") {
		if path == "" {
			path = "The input"
		}
		r.add("%s must be %s, not %s", path, describeType(s), describeValue(value))
		return
	}
	switch v := value.(type) {
	case map[string]any:
		r.checkObject(s, v, path)
	case []any:
		r.checkLength(len(v), s.MinItems, s.MaxItems, path, "items")
		for i, item := range v {
			if s.Items == nil {
				break
			}
			r.checkValue(s.Items, item, fmt.Sprintf("%s[%d]", path, i))
		}
	case string:
		r.checkString(s, v, path)
	case json.Number:
		n, err := v.Float64()
		if err != nil {
			r.add("%s is too large a number: %s", path, describeValue(v))
			return
		}
		if s.Minimum != nil && n < *s.Minimum {
			r.add("%s must be at least %.0f, not %s", path, *s.Minimum, v)
		}
		if s.Maximum != nil && n > *s.Maximum {
			r.add("%s must be at most %.0f, not %s", path, *s.Maximum, v)
		}
	}
}

func (r *Report) checkObject(s *Schema, object map[string]any, path string) {
	if s.Properties == nil && s.AdditionalProperties == nil {
		return // the user's own data, nulls and all
	}
	for _, name := range s.Required {
		if object[name] == nil {
			r.add("Missing required field: %s", join(path, name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		property := s.Properties[name]
		if property == nil {
			property = s.AdditionalProperties
		}
		switch {
		case property == nil || property.Type == "" && property.Not == nil: // anything goes
		case property.Not != nil: // additionalProperties: false
			r.Unknown = append(r.Unknown, join(path, name))
			r.ValidFields, r.Values = append(r.ValidFields, s.PropertyOrder), append(r.Values, object[name])
			if r.fields == nil && name != "_meta" {
				r.fields = append([]string{}, s.PropertyOrder...)
			}
			delete(object, name)
			r.changed = true
		case object[name] == nil:
			delete(object, name)
			r.changed = true
		default:
			if n, ok := object[name].(json.Number); ok && property.Type == "integer" && strings.Trim(filepath.Ext(string(n)), "0") == "." {
				object[name] = n[:strings.IndexByte(string(n), '.')] // Go would not decode 7.0 as an integer
				r.changed = true
			}
			before, fieldPath := len(r.Paths), join(path, name)
			r.checkValue(property, object[name], fieldPath)
			if len(r.Paths) > before && r.Paths[before] == fieldPath {
				delete(object, name)
			}
		}
	}
}

func (r *Report) checkString(s *Schema, v, path string) {
	if len(s.Enum) > 0 && !slices.Contains(s.Enum, any(v)) {
		r.add("%s must be one of %s, not %s", path, encode(s.Enum), describeValue(v))
	}
	if s.Format == "date-time" {
		if _, err := time.Parse(time.RFC3339, v); err != nil {
			r.add(`%s must be an RFC 3339 time such as "2026-01-31T09:00:00Z", not %s`, path, describeValue(v))
		}
	}
	if s.MinLength != nil && strings.TrimSpace(v) == "" {
		v = ""
	}
	if s.MinLength != nil || s.MaxLength != nil {
		r.checkLength(utf8.RuneCountInString(v), s.MinLength, s.MaxLength, path, "characters")
	}
}

func (r *Report) checkLength(n int, least, most *int, path, unit string) {
	switch {
	case least != nil && n == 0:
		r.add("%s must not be empty", path)
	case least != nil && n < *least:
		r.add("%s needs at least %d %s", path, *least, unit)
	case most != nil && n > *most:
		r.add("%s has %d %s; the limit is %d", path, n, unit, *most)
	}
}

func typeOf(value any) string {
	switch v := value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case bool:
		return "boolean"
	case json.Number:
		if _, err := v.Int64(); err == nil {
			return "integer"
		}
		return "number"
	}
	return "null"
}

// describeType shows the right way to write a value, for a model that sent an object or a number as text.
func describeType(s *Schema) string {
	return map[string]string{
		"object":  `an object such as {"key": "value"}`,
		"array":   `a list such as ["a", "b"]`,
		"string":  `text such as "abc"`,
		"boolean": "true or false",
		"integer": "a whole number such as 5",
		"number":  "a number such as 0.5",
	}[s.Type]
}

func describeValue(value any) string {
	shown := text.FirstLine(encode(value), 60)
	if _, ok := value.(string); ok {
		return "the text " + shown
	}
	return shown
}

func encode(value any) string {
	data, _ := Encode(value) // it came from JSON
	return string(data)
}

func join(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}
