package workflows

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/tasks"
)

// Plan is a workflow that has been checked.
type Plan struct {
	Name      string
	Budget    tasks.Budget
	Variables map[string]json.RawMessage
	// Agents are the run's own, by the id that steps know them by.
	Agents map[string]*agents.Spec
	// Steps come after those they depend on. Their Dependencies are step ids, and
	// their AssignToAgent is a key of Agents or else an agent of the project.
	Steps []PlannedStep
}

// PlannedStep is a step as the task that it will become.
type PlannedStep struct {
	ID string
	tasks.Spec
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	stepID       = regexp.MustCompile(`^[\pL\pN_-]+$`)
)

// planner gathers every problem, so that one try shows them all.
type planner struct {
	Plan
	steps    map[string]*step
	problems []string
}

func (p *planner) problem(format string, args ...any) {
	p.problems = append(p.problems, fmt.Sprintf(format, args...))
}

// NewPlan checks a workflow, given in the generic form of a JSON or YAML file.
// parameters override its variables, and runtime, unless empty, is used for all of its agents.
func NewPlan(document any, parameters map[string]any, runtime string) (*Plan, error) {
	d, err := parse(document)
	if err != nil {
		return nil, err
	}
	p := &planner{Plan: Plan{Name: d.Name, Budget: d.Settings.Budget}, steps: map[string]*step{}}
	p.variables(d.Variables, parameters)
	p.agents(d.Agents, runtime)
	for i := range d.Steps {
		p.declare(&d.Steps[i])
	}
	visited := map[string]bool{}
	for _, s := range d.Steps {
		p.order(s.ID, visited, nil, runtime)
	}
	for i := range p.Steps {
		p.checkReferences(&p.Steps[i])
	}
	return &p.Plan, fault.Problems(p.problems)
}

func (p *planner) variables(declared, parameters map[string]any) {
	p.Variables = map[string]json.RawMessage{}
	names := slices.Sorted(maps.Keys(declared))
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if _, ok := declared[name]; !ok {
			p.problem("the parameter %q is not among the workflow's variables %q", name, names)
		}
	}
	for _, name := range names {
		if !variableName.MatchString(name) {
			p.problem("the variable %q must be named with letters, digits and underscores, since commands get it in their environment", name)
		}
		value, given := parameters[name]
		if !given {
			value = declared[name]
		}
		p.Variables[name], _ = json.Marshal(typedLike(declared[name], value)) // it came from JSON
	}
}

// typedLike reads a parameter that came as text, as all do from a command line, as the kind of value that its default is.
func typedLike(preset, value any) any {
	given, isText := value.(string)
	if _, wantsText := preset.(string); !isText || wantsText || !json.Valid([]byte(given)) {
		return value
	}
	if parsed, _ := schema.Parse([]byte(given)); preset != nil && reflect.TypeOf(parsed) == reflect.TypeOf(preset) {
		return parsed
	}
	return value
}

func (p *planner) agents(declared []agent, runtime string) {
	p.Agents = map[string]*agents.Spec{}
	for _, a := range declared {
		if p.Agents[a.ID] != nil {
			p.problem("two agents have the id %q", a.ID)
		}
		a.Runtime = cmp.Or(runtime, a.Runtime)
		p.Agents[a.ID] = &agents.Spec{Type: cmp.Or(a.Type, "custom"), Name: cmp.Or(a.Name, a.ID), Options: a.Options}
	}
}

func (p *planner) declare(s *step) {
	if !stepID.MatchString(s.ID) {
		p.problem("the step id %q may hold only letters, digits, - and _", s.ID)
	}
	if p.steps[s.ID] != nil {
		p.problem("two steps have the id %q", s.ID)
		return
	}
	p.steps[s.ID] = s
	s.Depends = slices.Compact(slices.Sorted(slices.Values(append(s.Depends, s.Dependencies...))))
	if s.Command == "" && s.Description == "" && s.Name == "" {
		p.problem("step %s needs a command to run, or a description for an agent", s.ID)
	}
	if s.AssignTo != "" && s.AssignToAgent != "" {
		p.problem("step %s has both assignTo and assignToAgent; keep one", s.ID)
	}
	if s.Retries != nil && s.MaxAttempts != 0 {
		p.problem("step %s has both retries and maxAttempts; keep one", s.ID)
	}
}

// order adds a step to the plan after its dependencies. visited is false for a step on the path, and true once it is planned.
func (p *planner) order(id string, visited map[string]bool, path []string, runtime string) {
	if planned, seen := visited[id]; seen {
		if !planned {
			p.problem("steps depend on each other in a cycle: %s → %s", strings.Join(path[slices.Index(path, id):], " → "), id)
		}
		return
	}
	visited[id] = false
	s := p.steps[id]
	path = append(path, id)
	for _, dependency := range s.Depends {
		if p.steps[dependency] == nil {
			p.problem("step %s depends on %q, which is not a step", id, dependency)
		} else {
			p.order(dependency, visited, path, runtime)
		}
	}
	visited[id] = true

	spec := tasks.Spec{Type: cmp.Or(s.Type, "step"), Description: cmp.Or(s.Description, s.Name, id), Dependencies: s.Depends, Options: s.Options}
	spec.Name = cmp.Or(s.Name, id)
	spec.AssignToAgent = cmp.Or(s.AssignTo, s.AssignToAgent)
	if s.Retries != nil {
		spec.MaxAttempts = *s.Retries + 1
	}
	if s.Command == "" {
		spec.Runtime = cmp.Or(runtime, s.Runtime)
	}
	p.Steps = append(p.Steps, PlannedStep{ID: id, Spec: spec})
}

func (p *planner) checkReferences(s *PlannedStep) {
	_, err := templateOf(s.Spec).fill(func(name string) (json.RawMessage, error) {
		source, field, isResult := strings.Cut(name, ".")
		switch {
		case !isResult && p.Variables[name] == nil:
			p.problem("step %s uses ${%s}, which is not a variable; declare it, write $${%[2]s} for that text, or read the environment in its command", s.ID, name)
		case !isResult:
		case p.steps[source] == nil:
			p.problem("step %s uses ${%s}, but %q is not a step", s.ID, name, source)
		case field != "text" && field != "data" && !strings.HasPrefix(field, "data."):
			p.problem("step %s uses ${%s}; a step's results are ${%s.text} and ${%[3]s.data.FIELD}", s.ID, name, source)
		case !p.dependsOn(s.ID, source):
			p.problem("step %s uses ${%s}, so it must depend on %s", s.ID, name, source)
		case !slices.Contains(s.Dependencies, source):
			// Made direct, so that the step is held if the source is being retried when those between have ended.
			s.Dependencies = append(slices.Clip(s.Dependencies), source)
		}
		return json.RawMessage(`""`), nil
	})
	if err != nil {
		p.problem("step %s: %v", s.ID, err)
	}
	for _, command := range append([]string{s.Command}, s.Verify...) {
		for _, match := range reference.FindAllStringSubmatch(command, -1) {
			if source, _, isResult := strings.Cut(match[2], "."); isResult && p.steps[source] != nil {
				p.problem(`step %s has %s in a command, where nothing is filled in; pass it as env: {NAME: "%[2]s"} and use "$NAME"`, s.ID, match[0])
			}
		}
	}
}

// dependsOn reports whether step id waits for source, directly or through others.
func (p *planner) dependsOn(id, source string) bool {
	seen := map[string]bool{}
	for queue := []string{id}; len(queue) > 0; queue = queue[1:] {
		s := p.steps[queue[0]]
		if s == nil || seen[s.ID] {
			continue
		}
		if _, found := slices.BinarySearch(s.Depends, source); found {
			return true
		}
		seen[s.ID] = true
		queue = append(queue, s.Depends...)
	}
	return false
}
