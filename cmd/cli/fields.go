package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// bindFields gives a command a flag for each field of a method's input, except those named in skip.
// So a field that is added to a method is a flag at once, with the same help and the same limits.
func bindFields(command *cobra.Command, input any, skip ...string) {
	value := reflect.ValueOf(input).Elem()
	for _, declared := range reflect.VisibleFields(value.Type()) {
		name := jsonName(declared)
		if name == "" || slices.Contains(skip, name) {
			continue
		}
		f := fieldFlag{value.FieldByIndex(declared.Index), declared.Tag}
		help := declared.Tag.Get("jsonschema")
		if kind := f.Type(); kind == "strings" || kind == "name=value" {
			help += " (repeatable)"
		}
		name = strings.ToLower(upperCase().ReplaceAllString(name, "-$0"))
		choices := f.choices()
		if choices != nil {
			help += ": " + strings.Join(choices, ", ")
		}
		added := command.Flags().VarPF(f, name, "", strings.ToLower(help[:1])+help[1:])
		if f.Type() == "bool" {
			added.NoOptDefVal = "true"
		}
		if choices != nil {
			completeFlag(command, name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
		}
	}
}

// setFields stores each value in the string field of input whose JSON name is at the same index of names.
func setFields(input any, names, values []string) {
	value := reflect.ValueOf(input).Elem()
	for _, declared := range reflect.VisibleFields(value.Type()) {
		if i := slices.Index(names, jsonName(declared)); i >= 0 && i < len(values) {
			value.FieldByIndex(declared.Index).SetString(values[i])
		}
	}
}

func jsonName(declared reflect.StructField) string {
	name, _, _ := strings.Cut(declared.Tag.Get("json"), ",")
	return name
}

var upperCase = text.LazyRegexp(`[A-Z]`)

// fieldFlag is a pflag.Value that sets one field of a struct.
type fieldFlag struct {
	value reflect.Value
	tag   reflect.StructTag
}

func (f fieldFlag) choices() []string {
	if f.tag.Get("enum") == "" {
		return nil
	}
	return strings.Split(f.tag.Get("enum"), ",")
}

// String returns the default, which help shows.
func (f fieldFlag) String() string {
	if f.value.IsZero() {
		return ""
	}
	return fmt.Sprint(f.value)
}

func (f fieldFlag) Type() string {
	switch f.value.Interface().(type) {
	case bool, *bool:
		return "bool"
	case int, *float64:
		return "number"
	case []string:
		return "strings"
	case map[string]string:
		return "name=value"
	case json.RawMessage:
		return "json"
	case schema.Duration:
		return "duration"
	case time.Time:
		return "time"
	case tasks.Budget:
		return "dollars"
	}
	return "string"
}

func (f fieldFlag) Set(s string) (err error) {
	switch into := f.value.Addr().Interface().(type) {
	case *[]string:
		*into = append(*into, s)
	case *map[string]string:
		name, value, ok := strings.Cut(s, "=")
		if !ok {
			return errors.New("write it as name=value")
		} else if *into == nil {
			*into = map[string]string{}
		}
		(*into)[name] = value
	case *json.RawMessage:
		if *into, err = readArgument(s); err == nil && !json.Valid(*into) {
			return errors.New("it is not JSON, or @ and a file that holds JSON")
		}
	case *schema.Duration:
		name, _, _ := strings.Cut(f.tag.Get("json"), ",")
		return cmp.Or(into.UnmarshalJSON([]byte(s)), checkUnit(name, s))
	case *time.Time:
		if *into, err = time.Parse(time.RFC3339, s); err != nil {
			*into, err = time.ParseInLocation(time.DateOnly, s, time.Local)
		}
		if err != nil {
			return errors.New("write it as 2026-01-31, or 2026-01-31T09:00:00Z")
		}
	case *tasks.Budget:
		*into, err = parseBudget(s)
	case *bool, **bool:
		if json.Unmarshal([]byte(s), into) != nil {
			return errors.New("it must be true or false")
		}
	case *int, **float64:
		return f.setNumber(s)
	default:
		if choices := f.choices(); choices != nil && !slices.Contains(choices, s) {
			return errors.New("it must be one of " + strings.Join(choices, ", "))
		}
		f.value.SetString(s)
	}
	return err
}

// checkUnit refuses a duration that is a bare number, and so milliseconds, where a person may have meant seconds.
func checkUnit(name, typed string) error {
	shortestLikely := 30 * time.Second
	if name == "ttl" { // its end deletes the entry, so no number is long enough to guess at
		shortestLikely = math.MaxInt64
	}
	if message := schema.MissingUnit("--"+name, typed, shortestLikely); message != "" {
		return errors.New(message)
	}
	return nil
}

// setNumber checks the range itself, since a zero would be omitted from the request and never reach the daemon.
func (f fieldFlag) setNumber(s string) error {
	n, err := strconv.ParseFloat(s, 64)
	if err != nil || json.Unmarshal([]byte(s), f.value.Addr().Interface()) != nil {
		return errors.New("it must be a number, and whole if it is a count")
	}
	if least, err := strconv.ParseFloat(f.tag.Get("min"), 64); err == nil && n < least {
		return fmt.Errorf("it must be at least %g", least)
	}
	if most, err := strconv.ParseFloat(f.tag.Get("max"), 64); err == nil && n > most {
		return fmt.Errorf("it must be at most %g", most)
	}
	return nil
}
