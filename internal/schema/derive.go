// Package schema derives JSON Schemas from Go types and checks input against them.
//
// The schemas stay inside what every MCP client accepts: no references, no
// unions, no type arrays. A field is required unless it is omitempty or
// omitzero, and these struct tags refine it:
//
//	jsonschema:"…"   the description
//	enum:"a,b"       the allowed values
//	min:"1" max:"9"  bounds on a number, or on the length of a text or list
//	opaque:"true"    a record whose fields another tool's schema already spells out
//
// Values are checked in a generic form, which Parse returns: maps, slices, strings, bools and json.Number.
// A call's input goes through CheckParams. What people write in files goes through Coerce, Check and Convert.
package schema

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is a JSON Schema.
type Schema = jsonschema.Schema

const durationNote = `a duration such as "90s", "5m" or "7d", or a number of milliseconds`

// Input derives the schema of a request, which takes no fields but its own.
func Input[T any]() (*Schema, error) { return derive(reflect.TypeFor[T](), true) }

// Output derives the schema of a result, to which later releases may add fields.
// It goes as deep as the fields of the records in the result, since clients put all of it in a model's context.
func Output[T any]() (*Schema, error) {
	s, err := derive(reflect.TypeFor[T](), false)
	if err == nil {
		prune(s, 2)
	}
	return s, err
}

func prune(s *Schema, depth int) {
	if s.Items != nil {
		prune(s.Items, depth)
		if s.Items.Type == "" {
			s.Items = nil // it would be written as a bare true, which some clients reject
		}
	}
	if depth == 0 {
		s.Properties, s.PropertyOrder, s.Required, s.AdditionalProperties = nil, nil, nil, nil
	}
	for _, property := range s.Properties {
		prune(property, depth-1)
	}
}

// Must unwraps a schema of one of our own types, where failure is a programming error.
func Must(s *Schema, err error) *Schema {
	if err != nil {
		panic(err)
	}
	return s
}

func derive(t reflect.Type, input bool) (*Schema, error) {
	s, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*Schema{
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
		reflect.TypeFor[json.RawMessage](): {Type: "object"},
		reflect.TypeFor[Scalar]():          {Type: "string", Comment: scalarNote},
		reflect.TypeFor[Duration]():        {Type: "string", Comment: durationMark},
	}})
	if err != nil {
		return nil, err
	}
	refine(s, t, input)
	if s.Type != "object" {
		return nil, fmt.Errorf("%s must be a struct or a map, since MCP wants an object", t)
	}
	return s, nil
}

func refine(s *Schema, t reflect.Type, input bool) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if len(s.Types) > 0 {
		s.Type, s.Types = s.Types[len(s.Types)-1], nil
	}
	switch {
	case s.Items != nil:
		refine(s.Items, t.Elem(), input)
	case t.Kind() == reflect.Map && s.AdditionalProperties != nil:
		refine(s.AdditionalProperties, t.Elem(), input)
	case t.Kind() == reflect.Struct && s.Type == "object":
		refineFields(s, t, input)
	}
}

func refineFields(s *Schema, t reflect.Type, input bool) {
	if s.Properties == nil {
		s.Properties = map[string]*Schema{}
	}
	if !input {
		s.AdditionalProperties = nil
	}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" {
			name = field.Name
		}
		property := s.Properties[name]
		if property == nil {
			continue
		}
		if !input && slices.Contains(property.Types, "null") || !input && field.Type.Kind() == reflect.Map {
			s.Required = slices.DeleteFunc(s.Required, func(r string) bool { return r == name })
		}
		refine(property, field.Type, input)
		applyTags(property, field.Tag)
	}
}

func applyTags(s *Schema, tag reflect.StructTag) {
	if values := tag.Get("enum"); values != "" {
		s.Enum = nil
		for value := range strings.SplitSeq(values, ",") {
			s.Enum = append(s.Enum, value)
		}
	}
	if tag.Get("opaque") != "" {
		prune(s, 0)
	}
	bound := func(key string, number **float64, length, items **int) {
		n, err := strconv.Atoi(tag.Get(key))
		switch {
		case err != nil:
		case s.Type == "string":
			*length = &n
		case s.Type == "array":
			*items = &n
		default:
			*number = new(float64(n))
		}
	}
	bound("min", &s.Minimum, &s.MinLength, &s.MinItems)
	bound("max", &s.Maximum, &s.MaxLength, &s.MaxItems)
}
