package schema

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Coerce rewrites what people type in files and variables into the form that
// s asks for, wherever only one reading is possible: keys and choices in
// another letter case or with underscores, a number or switch as text and the
// reverse, one value for a list of one. Anything else is left for Check to report.
func Coerce(s *Schema, value any) any {
	if s == nil || value == nil {
		return value
	}
	switch s.Type {
	case "object":
		return coerceObject(s, value)
	case "array":
		list, ok := value.([]any)
		if !ok {
			list = []any{value}
		}
		for i, item := range list {
			list[i] = Coerce(s.Items, item)
		}
		return list
	case "string":
		return coerceText(s, value)
	case "integer", "number":
		if v, ok := value.(string); ok {
			if number, err := Parse([]byte(v)); err == nil && json.Valid([]byte(v)) && typeOf(number) != "null" {
				return number
			}
		}
	case "boolean":
		switch Fold(fmt.Sprint(value)) {
		case "true", "yes", "on", "1":
			return true
		case "false", "no", "off", "0":
			return false
		}
	}
	return value
}

// Fold reduces a name to what its spellings share: maxSessions, max_sessions and MAX-SESSIONS fold alike.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

func coerceObject(s *Schema, value any) any {
	object, ok := value.(map[string]any)
	if !ok {
		return value
	}
	coerced := make(map[string]any, len(object))
	for key, item := range object {
		name := key
		for known := range s.Properties {
			// Two spellings of one key are ambiguous, so the second stays unknown.
			_, exact := object[known]
			if _, taken := coerced[known]; !exact && !taken && Fold(known) == Fold(key) {
				name = known
			}
		}
		property := s.Properties[name]
		if property == nil {
			property = s.AdditionalProperties
		}
		coerced[name] = Coerce(property, item)
	}
	return coerced
}

func coerceText(s *Schema, value any) any {
	switch v := value.(type) {
	case json.Number:
		return v.String()
	case bool:
		return strconv.FormatBool(v)
	case string:
		for _, choice := range s.Enum {
			if Fold(fmt.Sprint(choice)) == Fold(v) {
				return choice
			}
		}
	}
	return value
}
