package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// Source is where a reference gets its value: a path in a step's results, in a variable, or else in the item.
type Source struct {
	Step     string   `json:"step,omitempty"`
	Variable string   `json:"variable,omitempty"`
	Path     []string `json:"path,omitempty"`
}

// IsItem reports whether the value comes from the forEach item.
func (s Source) IsItem() bool { return s.Step == "" && s.Variable == "" }

// resultNames are the built-in results of a step. Any other name is a field of its data.
var resultNames = []string{"text", "data", "status", "statusCode", "verified", "changes"}

// compileStep builds a step's Script. size is how many steps it counts as, or 0 if that is not known yet.
func (p *planner) compileStep(s *PlannedStep) (size int) {
	written := p.steps[s.ID]
	s.Script = Script{Sources: map[string]Source{}}
	size = p.compileForEach(s, written.ForEach, written.path+".forEach")
	if s.Condition != "" {
		p.compileCondition(s, written.path+".condition")
	}
	t := Template{Description: s.Description, Input: s.Input, Env: s.Env}
	if bytes.Contains(t.Input, []byte(`"output:`)) {
		input, _ := schema.Parse(t.Input) // it came from JSON
		t.Input, _ = schema.Encode(mapLeaves(input, p.rewriteOutput))
	}
	for key, part := range map[string]Template{"description": {Description: t.Description}, "input": {Input: t.Input}, "env": {Env: t.Env}} {
		if encoded, _ := json.Marshal(part); !referencePattern().Match(encoded) {
			continue
		}
		s.Script.Template = &t
		_, _ = part.Fill(func(name string) (json.RawMessage, error) {
			p.resolve(s, written.path+"."+key, name)
			return json.RawMessage(`""`), nil
		})
	}
	for key, commands := range map[string][]string{"command": {s.Command}, "verify": s.Verify} {
		for _, match := range referencePattern().FindAllStringSubmatch(strings.Join(commands, "\n"), -1) {
			if head, _, deep := strings.Cut(match[2], "."); deep && p.isKnown(s, head) {
				p.problem(written.path+"."+key, `step %s has %s in a command, where nothing is filled in; pass it as env: {NAME: "%[2]s"} and use "$NAME"`, s.ID, match[0])
			}
		}
	}
	return size
}

// rewriteOutput turns a string such as "output:step.field" into a reference.
func (p *planner) rewriteOutput(leaf any) any {
	s, _ := leaf.(string)
	name, marked := strings.CutPrefix(s, "output:")
	id, field, _ := strings.Cut(name, ".")
	if !marked || p.steps[id] == nil {
		return leaf
	} else if field == "" {
		return "${" + id + ".text}"
	}
	return "${" + id + ".data." + field + "}"
}

func (p *planner) compileForEach(s *PlannedStep, over any, path string) (size int) {
	var list json.RawMessage
	switch name := over.(type) {
	case nil:
		return 1
	case string:
		name = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(name), "${"), "}")
		from, ok := p.resolve(s, path, name)
		s.ForEach, s.Script.ForEach = name, name
		if !ok || from.Step != "" {
			return 0
		}
		list = ValueAt(p.plan.Variables[from.Variable], from.Path)
		s.Script.List = list
		delete(s.Script.Sources, name)
	default:
		list, _ = schema.Encode(over) // it came from JSON
		s.ForEach, s.Script.List = text.FirstLine(string(list), 60), list
	}
	items, err := ItemsOf(list)
	if err != nil {
		p.problem(path, `the forEach of step %s must be a list such as ["a", "b"], not %s`, s.ID, text.FirstLine(string(list), 60))
	}
	return len(items)
}

func (p *planner) isKnown(s *PlannedStep, head string) bool {
	return p.steps[head] != nil || p.plan.Variables[head] != nil || head == "item" && s.ForEach != ""
}

// resolve finds the source of a name that a step uses, or reports why there is none.
func (p *planner) resolve(s *PlannedStep, path, name string) (from Source, ok bool) {
	parts := strings.Split(name, ".")
	if len(parts) > 1 && !p.isKnown(s, parts[0]) && slices.Contains([]string{"variables", "outputs", "steps"}, parts[0]) {
		parts = parts[1:]
	}
	head, rest := parts[0], parts[1:]
	switch earlier := p.steps[head]; {
	case head == "item" && s.ForEach != "":
		from, ok = Source{Path: rest}, true
	case p.plan.Variables[head] != nil && (earlier == nil || len(rest) == 0 || ValueAt(p.plan.Variables[head], rest) != nil):
		from = Source{Variable: head, Path: rest}
		ok = ValueAt(p.plan.Variables[head], rest) != nil
		if !ok {
			p.problem(path, "step %s uses ${%s}, but the variable %s has no %s; add it", s.ID, name, head, strings.Join(rest, "."))
		}
	case earlier != nil:
		from, ok = p.resolveResult(s, path, name, earlier, rest)
	case head == "item":
		p.problem(path, "step %s uses ${%s}, so it needs forEach", s.ID, name)
	case len(rest) == 0:
		p.problem(path, "step %s uses ${%s}, which is not a variable; %s", s.ID, name,
			p.suggest(head, maps.Keys(p.plan.Variables), "declare it, write $${"+name+"} for that text, or read the environment in its command"))
	default:
		p.problem(path, "step %s uses ${%s}, but %q is not a step or a variable; %s", s.ID, name, head,
			p.suggest(head, maps.Keys(p.steps), p.suggest(head, maps.Keys(p.plan.Variables), "write $${"+name+"} for that text")))
	}
	s.Script.Sources[name] = from
	return from, ok
}

func (p *planner) resolveResult(s *PlannedStep, path, name string, earlier *step, rest []string) (Source, bool) {
	if len(rest) == 0 {
		p.problem(path, "step %s uses ${%s}; a step's results are such as ${%[2]s.text} and ${%[2]s.data.FIELD}", s.ID, name)
		return Source{}, false
	}
	switch declared := slices.Contains(earlier.Output, rest[0]); {
	case slices.Contains(resultNames, rest[0]):
		if declared && rest[0] != "data" {
			p.warn(path, "in step %s, ${%s} is the task's own %s; its field of that name is ${%s.data.%[3]s}", s.ID, name, rest[0], earlier.ID)
		}
	case declared:
		rest = append([]string{"data"}, rest...)
	case rest[0] == "output" && len(rest) > 1 && slices.Contains([]string{"text", "data", "statusCode"}, rest[1]): // as the task's record has them
		rest = rest[1:]
	case rest[0] == "output" && len(rest) == 1:
		rest = []string{"text"}
	case rest[0] == "output":
		rest = append([]string{"data"}, rest[1:]...)
	default:
		elsewhere := map[string]string{"exitcode": "statusCode", "stdout": "text"}[schema.Fold(rest[0])]
		if meant := cmp.Or(elsewhere, text.Nearest(rest[0], slices.Values(slices.Concat(resultNames, earlier.Output)))); meant != "" {
			p.problem(path, "step %s uses ${%s}; did you mean %s? If not, write ${%s.data.%s}", s.ID, name, meant, earlier.ID, rest[0])
		}
		rest = append([]string{"data"}, rest...)
	}
	if !p.dependsOn(s, earlier.ID) {
		p.problem(path, "step %s uses ${%s}, so it must depend on %s; add that to its depends", s.ID, name, earlier.ID)
		return Source{}, false
	}
	if !slices.Contains(s.Dependencies, earlier.ID) {
		// Depend on the source directly, so that this step waits if the source is retried after the steps between them have ended.
		s.Dependencies = append(slices.Clip(s.Dependencies), earlier.ID)
	}
	if producer := p.planned[earlier.ID]; producer != nil && producer.ForEach == "" && len(rest) > 1 && rest[0] == "data" && !slices.Contains(producer.Wanted, rest[1]) {
		producer.Wanted = append(producer.Wanted, rest[1])
	}
	return Source{Step: earlier.ID, Path: rest}, true
}

// dependsOn reports whether a step waits for another, directly or through others.
func (p *planner) dependsOn(s *PlannedStep, earlier string) bool {
	if p.dependents[earlier] == nil {
		p.dependents[earlier] = map[string]bool{}
	}
	known, seen := p.dependents[earlier], map[string]bool{}
	for queue := slices.Clip(s.Dependencies); len(queue) > 0 && !known[s.ID]; queue = queue[1:] {
		if id := queue[0]; id == earlier || known[id] {
			known[s.ID] = true
		} else if between := p.planned[id]; between != nil && !seen[id] {
			seen[id] = true
			queue = append(queue, between.Dependencies...)
		}
	}
	return known[s.ID]
}

// ItemsOf returns the items of a JSON list, or an error for any other value.
func ItemsOf(list json.RawMessage) (items []json.RawMessage, err error) {
	if err = json.Unmarshal(list, &items); items == nil {
		err = errors.New("not a list")
	}
	return items, err
}

// Script is the part of a step that is evaluated once its dependencies are done. It is stored as JSON.
type Script struct {
	Sources   map[string]Source `json:"sources,omitempty"`
	Template  *Template         `json:"template,omitempty"`
	Condition *Condition        `json:"condition,omitempty"`
	// ForEach names the step's list, or List holds the list itself. Expanded is set once the items' tasks exist.
	ForEach  string          `json:"forEach,omitempty"`
	List     json.RawMessage `json:"list,omitempty"`
	Expanded bool            `json:"expanded,omitempty"`
	// Item is set in the script of an item's task.
	Item json.RawMessage `json:"item,omitempty"`
}

// FansOut reports whether the step has forEach.
func (s Script) FansOut() bool { return s.ForEach != "" || s.List != nil }

// StepError returns an error that fails a step, rather than the transaction that releases it.
func StepError(format string, args ...any) error {
	return &tasks.Error{Kind: tasks.KindDependency, Message: fmt.Sprintf(format, args...)}
}
