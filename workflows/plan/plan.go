package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Request is the context in which a workflow is planned.
type Request struct {
	// Parameters override the workflow's variables. Runtime, if set, is used for all of its agents.
	Parameters map[string]any
	Runtime    string
	// File is the path that the workflow was read from, if any. Source is its name in messages.
	File, Source string
	// HasAgent and Runtimes say what the project has. Where they are nil, any name is accepted.
	HasAgent func(name string) bool
	Runtimes []string
}

// Plan is a workflow that has been checked.
type Plan struct {
	Name, Description, Source string
	Policy
	Variables map[string]json.RawMessage
	// Agents are the run's own, by the id that steps know them by.
	Agents map[string]*agents.Spec
	// Steps come after those they depend on. Their Dependencies are step ids, and
	// their AssignToAgent is a key of Agents or else an agent of the project.
	Steps    []PlannedStep
	Warnings []string
}

// Policy has the settings that apply to a whole run.
type Policy struct {
	Budget   tasks.Budget  `json:"budget,omitzero"`
	Timeout  time.Duration `json:"timeout,omitempty"`
	FailFast bool          `json:"failFast,omitempty"`
}

// PlannedStep is a step as the task that it will become.
type PlannedStep struct {
	ID string
	tasks.Spec
	taskdb.StepOptions
	// Depends leaves out the Dependencies that only references add. Condition and ForEach are as they were written.
	Depends            []string
	Condition, ForEach string

	Script Script
}

var (
	// VariableName matches the names that an environment variable can have.
	VariableName = text.LazyRegexp(`^[A-Za-z_]\w*$`)
	stepID       = text.LazyRegexp(`^[\pL\pN_-]+$`)
)

// planner builds a Plan. It collects problems instead of stopping at the first.
type planner struct {
	Request
	plan       Plan
	settings   settings
	steps      map[string]*step
	planned    map[string]*PlannedStep
	conditions map[string]string
	// dependents caches, for each step whose result is used, the steps known to depend on it.
	dependents map[string]map[string]bool

	problems, warnings []diagnostic
	fileLines          document.Lines
}

// New checks a workflow, given in the generic form of a JSON or YAML file.
func New(content any, r Request) (*Plan, error) {
	if _, ok := content.(map[string]any); !ok { // the message must not quote the document, which may be any file
		return nil, fault.New(fault.Invalid, "%s is not a workflow; one has a name and a list of tasks", cmp.Or(r.Source, "that"))
	}
	p := &planner{Request: r, steps: map[string]*step{}, planned: map[string]*PlannedStep{}, conditions: map[string]string{}, dependents: map[string]map[string]bool{}}
	d := p.parse(content)
	for i := range d.Steps {
		p.declare(&d.Steps[i], fmt.Sprintf("tasks[%d]", i))
	}
	sequential := p.mergeAliases(d)
	p.settings = d.Settings
	p.plan = Plan{Name: d.Name, Description: d.Description, Source: r.Source, Policy: Policy{
		Budget: d.Settings.Budget, Timeout: d.Settings.Timeout.Std(), FailFast: d.Settings.FailurePolicy == "fail-fast",
	}}
	p.planVariables(d.Variables)
	p.planAgents(d.Agents)
	for i, c := range d.Conditions {
		if p.conditions[c.ID] != "" {
			p.problem(fmt.Sprintf("conditions[%d]", i), "two conditions have the id %q; rename one", c.ID)
		}
		p.conditions[c.ID] = c.Expression
	}
	visited := map[string]bool{}
	for _, s := range d.Steps {
		if p.steps[s.ID] != nil {
			p.addInOrder(p.steps[s.ID], visited, nil)
		}
	}
	size := 0
	for i := range p.plan.Steps {
		s := &p.plan.Steps[i]
		p.planned[s.ID] = s
		if sequential && i > 0 && !slices.Contains(s.Dependencies, p.plan.Steps[i-1].ID) {
			s.Dependencies = append(s.Dependencies, p.plan.Steps[i-1].ID)
		}
		s.Depends = s.Dependencies
		size += p.compileStep(s)
	}
	if size > MaxSteps {
		p.problem("tasks", "with forEach it has %d steps; the limit is %d", size, MaxSteps)
	}
	p.dropUnusedVariables()
	p.plan.Warnings = p.withLines(p.warnings)
	return &p.plan, fault.Problems(p.withLines(p.problems))
}

func (p *planner) planAgents(declared []agent) {
	p.plan.Agents = map[string]*agents.Spec{}
	for i, a := range declared {
		path := fmt.Sprintf("agents[%d]", i)
		if p.plan.Agents[a.ID] != nil && a.ID != "" {
			p.problem(path, "two agents have the id %q; rename one", a.ID)
		}
		a.Runtime, a.Model = p.chooseRuntime(path, "the agent "+a.ID, a.Runtime, a.Model)
		p.plan.Agents[a.ID] = &agents.Spec{Type: cmp.Or(a.Type, "custom"), Name: cmp.Or(a.Name, a.ID), Options: a.Options}
	}
}

// chooseRuntime applies Request.Runtime, and drops a model that was meant for another runtime.
func (p *planner) chooseRuntime(path, who, runtime, model string) (_, _ string) {
	if p.Runtime != "" && runtime != "" && runtime != p.Runtime && model != "" {
		p.warn(path+".model", "%s runs on %s, and so without its model %s", who, p.Runtime, model)
		model = ""
	}
	if p.Runtime == "" && runtime != "" && p.Runtimes != nil && !slices.Contains(p.Runtimes, runtime) {
		p.problem(path+".runtime", "%s has the runtime %q, which there is not; %s", who, runtime,
			p.suggest(runtime, slices.Values(p.Runtimes), "there are "+strings.Join(p.Runtimes, ", ")))
	}
	return cmp.Or(p.Runtime, runtime), model
}

// chooseReviewer fills variables into a step's review, and applies Request.Runtime to it as to any other agent.
func (p *planner) chooseReviewer(s *step) string {
	path := s.path + ".review"
	filled, err := Template{Description: s.Review}.Fill(func(name string) (json.RawMessage, error) {
		parts := strings.Split(name, ".")
		if value := ValueAt(p.plan.Variables[parts[0]], parts[1:]); value != nil {
			return value, nil
		}
		return nil, fmt.Errorf("${%s} is not a variable", name)
	})
	switch runtime := filled.Description; {
	case err != nil:
		p.problem(path, "the review of step %s must be a runtime, or a variable that holds one: %v", s.ID, err)
	case runtime != "" && p.Runtime != "" && p.Runtime != agents.External:
		return p.Runtime
	case runtime != "" && p.Runtimes != nil && !slices.Contains(p.Runtimes, runtime):
		p.problem(path, "step %s is reviewed by the runtime %q, which there is not; %s", s.ID, runtime,
			p.suggest(runtime, slices.Values(p.Runtimes), "there are "+strings.Join(p.Runtimes, ", ")))
	}
	return filled.Description
}

func (p *planner) declare(s *step, path string) {
	s.path = path
	switch {
	case s.ID == "": // the schema check has reported this
		return
	case p.steps[s.ID] != nil:
		p.problem(path+".id", "two steps have the id %q; rename one", s.ID)
		return
	case !stepID().MatchString(s.ID):
		p.problem(path+".id", "the step id %q may hold only letters, digits, - and _", s.ID)
	}
	p.steps[s.ID] = s
	if s.Command == "" && s.Description == "" && s.Name == "" {
		p.problem(path, "step %s needs a command to run, or a description for an agent", s.ID)
	}
	if s.Retries != nil && s.MaxAttempts != 0 {
		p.problem(path+".retries", "step %s has both retries and maxAttempts; keep one", s.ID)
	}
}

// addInOrder adds a step to the plan after its dependencies. visited is false for a step on the trail, and true once it is planned.
func (p *planner) addInOrder(s *step, visited map[string]bool, trail []string) {
	if planned, seen := visited[s.ID]; seen {
		if !planned {
			p.problem(p.steps[trail[len(trail)-1]].dependsPath(), "steps depend on each other in a cycle: %s → %s; take one of these out",
				text.Head(strings.Join(trail[slices.Index(trail, s.ID):], " → "), 1000), s.ID)
		}
		return
	}
	visited[s.ID] = false
	trail = append(trail, s.ID)
	s.Depends = slices.Compact(slices.Sorted(slices.Values(s.Depends)))
	for _, id := range s.Depends {
		if dependency := p.findStep(s.dependsPath(), "step "+s.ID, id); dependency != nil {
			p.addInOrder(dependency, visited, trail)
		}
	}
	visited[s.ID] = true
	p.plan.Steps = append(p.plan.Steps, p.planStep(s))
}

func (s *step) dependsPath() string {
	if len(s.Dependencies) > 0 {
		return s.path + ".dependencies"
	}
	return s.path + ".depends"
}

func (p *planner) planStep(s *step) PlannedStep {
	spec := tasks.Spec{Type: cmp.Or(s.Type, "step"), Description: cmp.Or(s.Description, s.Name, s.ID), Dependencies: s.Depends, Options: s.Options}
	spec.Name, spec.AssignToAgent = cmp.Or(s.Name, s.ID), s.AssignTo
	spec.AllowFailure = s.AllowFailure || p.settings.FailurePolicy == "ignore"
	if s.AssignTo != "" && p.plan.Agents[s.AssignTo] == nil && p.HasAgent != nil && !p.HasAgent(s.AssignTo) {
		p.problem(s.path+".assignTo", "step %s is assigned to %q, which is not an agent; %s", s.ID, s.AssignTo, p.suggest(s.AssignTo, maps.Keys(p.plan.Agents), "add it under agents"))
	}
	if s.Retries != nil {
		spec.MaxAttempts = *s.Retries + 1
	}
	if p.settings.RetryPolicy == "none" {
		if spec.MaxAttempts > 1 {
			p.warn(s.path+".retries", "the retries of step %s have no effect, since retryPolicy is none", s.ID)
		}
		spec.MaxAttempts = 1
	}
	if s.Command == "" {
		spec.Runtime, spec.Model = p.chooseRuntime(s.path, "step "+s.ID, s.Runtime, s.Model)
	}
	spec.Review = p.chooseReviewer(s)
	return PlannedStep{ID: s.ID, Spec: spec, Condition: s.Condition, StepOptions: taskdb.StepOptions{
		MaxConcurrency: p.settings.MaxConcurrency, NoRetryDelay: p.settings.RetryPolicy == "immediate", Required: s.Output, Wanted: slices.Clone(s.Output),
	}}
}
