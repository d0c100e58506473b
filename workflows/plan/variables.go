package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
)

func (p *planner) planVariables(declared map[string]any) {
	p.plan.Variables = map[string]json.RawMessage{}
	names := slices.Sorted(maps.Keys(declared))
	for _, name := range slices.Sorted(maps.Keys(p.Parameters)) {
		if _, ok := declared[name]; !ok {
			p.problem("variables", "the parameter %q is not among the workflow's variables; %s", name,
				p.suggest(name, slices.Values(names), "it has "+cmp.Or(strings.Join(names, ", "), "none")))
		}
	}
	for _, name := range names {
		if !VariableName().MatchString(name) {
			p.warn("variables."+name, "commands do not get the variable %q, since only letters, digits and underscores can name one in an environment", name)
		} else if name == "PATH" || name == "HOME" {
			p.warn("variables."+name, "the variable %s replaces the one in the environment of its commands", name)
		}
		value, given := p.Parameters[name]
		if !given {
			value = declared[name]
		}
		typed, fits := coerceParameter(declared[name], value)
		if !fits {
			preset, _ := schema.Encode(declared[name])
			p.problem("variables."+name, "the parameter %s must be a value like its default, %s, not %q", name, text.FirstLine(string(preset), 60), text.FirstLine(fmt.Sprint(value), 60))
			typed = declared[name]
		}
		p.plan.Variables[name], _ = schema.Encode(typed) // it came from JSON
	}
}

// coerceParameter converts a parameter given as text, as on a command line, to the type of its default.
func coerceParameter(preset, value any) (typed any, fits bool) {
	given, isText := value.(string)
	if _, wantsText := preset.(string); !isText || wantsText || preset == nil {
		return value, true
	} else if _, isBool := preset.(bool); isBool {
		typed = schema.Coerce(&schema.Schema{Type: "boolean"}, given)
	} else if json.Valid([]byte(given)) {
		typed, _ = schema.Parse([]byte(given))
	}
	return typed, reflect.TypeOf(typed) == reflect.TypeOf(preset)
}

// dropUnusedVariables removes large variables that nothing reads once a forEach has copied them,
// since every attempt loads the run's variables.
func (p *planner) dropUnusedVariables() {
	for name, value := range p.plan.Variables {
		if len(value) >= MaxVariableSize && !slices.ContainsFunc(p.plan.Steps, func(s PlannedStep) bool {
			return strings.Contains(s.Command+strings.Join(s.Verify, ""), name) ||
				slices.ContainsFunc(slices.Collect(maps.Values(s.Script.Sources)), func(from Source) bool { return from.Variable == name })
		}) {
			delete(p.plan.Variables, name)
		}
	}
}

// MaxVariableSize is about the most that Linux lets an environment variable hold.
const MaxVariableSize = 120 << 10
