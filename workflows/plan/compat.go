package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
)

// This file handles the keys and spellings of other programs' workflows, above all those of the TypeScript Claude-Flow.

var priorities = map[string]int{"low": 3, "normal": 5, "medium": 5, "high": 8, "urgent": 10, "critical": 10}

// unsupportedKeys are folded keys that cannot be ignored without changing what runs, each with what to write instead.
var unsupportedKeys = map[string]string{
	"loops": "use forEach, or verify with retries", "loop": "use forEach, or verify with retries", "matrix": "use forEach", "withitems": "use forEach",
	"onsuccess": "give the later step depends", "onfailure": `use allowFailure, and give the later step a condition such as a.status == "failed"`,
	"onerror": "use allowFailure", "continueonerror": "use allowFailure",
	"dependson": "use depends", "needs": "use depends", "after": "use depends", "requires": "use depends",
	"if": "use condition", "when": "use condition", "unless": "use condition", "enabled": "use condition", "disabled": "use condition", "skip": "use condition",
	"run": "use command", "script": "use command", "cmd": "use command", "args": "put them in command", "cwd": "begin the command with cd", "workingdirectory": "begin the command with cd, or give it to an agent",
	"prompt": "use description", "agent": "use assignTo", "steps": "use tasks", "subtasks": "make each a step", "states": "use tasks", "statemachine": "use tasks",
	"schedule": "use workflow/schedule", "triggers": "use workflow/schedule",
	"requiresapproval": "use approval", "requireapproval": "use approval", "approve": "use approval", "idempotencykey": "give it to workflow/execute",
}

// misplacedKeys are valid folded keys that are often put at the wrong level, each with where it belongs.
var misplacedKeys = map[string]string{
	"budget": "under settings", "timeout": "under settings", "maxconcurrency": "under settings", "failurepolicy": "under settings", "retrypolicy": "under settings",
	"env": "on each step", "verify": "on each step", "retries": "on each step", "merge": "on a step", "approval": "on a step", "runtime": "on an agent or a step", "model": "on an agent or a step",
}

// ignoredKeys are known to have no effect here, so they are not reported as typos of valid keys.
var ignoredKeys = []string{"mode", "type", "tags", "version", "metadata", "config", "parallel", "retries", "timeout", "resources", "notes"}

// restriction matches a folded key that limits what an agent may do or spend.
var restriction = text.LazyRegexp(`tools$|permission|allowed|(allow|block|white|black)list|^(deny|denied|blocked|forbid|restrict|readonly|sandbox|security|max(cost|spend|budget))`)

var listIndex = text.LazyRegexp(`\[\d+\]`)

// objects yields the objects in a list, by position.
func objects(list any) iter.Seq2[int, map[string]any] {
	return func(yield func(int, map[string]any) bool) {
		items, _ := list.([]any)
		for i, item := range items {
			if object, ok := item.(map[string]any); ok && !yield(i, object) {
				return
			}
		}
	}
}

// normalize rewrites the values that have more than one form.
func (p *planner) normalize(tree map[string]any) {
	for i, s := range objects(tree["tasks"]) {
		at := fmt.Sprintf("tasks[%d].", i)
		if condition, given := s["condition"]; given && condition == nil {
			p.problem(at+"condition", "%scondition is empty; write one, or take the key out", at)
		}
		switch priority := s["priority"].(type) {
		case string:
			if n := priorities[strings.ToLower(priority)]; n != 0 {
				s["priority"] = json.Number(strconv.Itoa(n))
			}
		case json.Number:
			if n, _ := priority.Float64(); n > 10 || n < 1 {
				s["priority"] = json.Number(fmt.Sprint(min(max(n, 1), 10)))
				p.warn(at+"priority", "%spriority is %s, which counts as %s; priorities are 1 to 10", at, priority, s["priority"])
			}
		}
		for _, fields := range objects(s["output"]) {
			var names []any
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				if name == "artifacts" {
					p.warn(at+"output", "%soutput.artifacts has no effect here; name the files in description, or check for them with verify", at)
				} else {
					names = append(names, name)
				}
			}
			if len(s["output"].([]any)) == 1 {
				s["output"] = append([]any{}, names...)
			}
		}
	}
	if list, _ := tree["conditions"].([]any); len(list) == 1 {
		if byID, _ := list[0].(map[string]any); byID != nil && byID["expression"] == nil { // a map of id to expression
			list = nil
			for _, id := range slices.Sorted(maps.Keys(byID)) {
				condition, spelled := byID[id].(map[string]any)
				if !spelled {
					condition = map[string]any{"expression": byID[id]}
				}
				condition["id"] = id
				list = append(list, condition)
			}
			tree["conditions"] = schema.Coerce(definitionSchema().Properties["conditions"], append([]any{}, list...))
		}
	}
}

// restricts reports whether an unknown folded key, or a key inside its value, is meant to limit an agent.
func restricts(key string, value any) bool {
	if strings.HasSuffix(key, "skippermissions") {
		return value != true
	}
	inner, _ := value.(map[string]any)
	for name, v := range inner {
		if restricts(schema.Fold(name), v) {
			return true
		}
	}
	return restriction().MatchString(key)
}

// checkUnknownKeys warns once of each key that has no effect, and refuses keys that were probably meant to have one.
func (p *planner) checkUnknownKeys(report schema.Report) {
	places := map[string]int{}
	for _, path := range report.Unknown {
		places[listIndex().ReplaceAllString(path, "[]")]++
	}
	for i, path := range report.Unknown {
		key := schema.Fold(path[strings.LastIndexByte(path, '.')+1:])
		meant := text.Nearest(key, slices.Values(report.ValidFields[i]))
		general := listIndex().ReplaceAllString(path, "[]")
		switch {
		case unsupportedKeys[key] != "" && !strings.HasPrefix(path, "agents"):
			p.problem(path, "%s is not supported, and leaving it out would change what runs; %s", path, unsupportedKeys[key])
		case report.IsSecondSpelling(i):
			p.problem(path, "%s", p.lines().SpelledTwice(path))
		case misplacedKeys[key] != "" && !strings.Contains(path, "["):
			p.problem(path, "%s belongs %s", path, misplacedKeys[key])
		case key != "metadata" && restricts(key, report.Values[i]):
			p.problem(path, "%s would restrict nothing here, so take it out; agents are limited by the sandbox, .claude-flow/permissions.yaml, approval and budget", path)
		case meant != "" && !slices.Contains(ignoredKeys, key):
			p.problem(path, "%s is not a key; did you mean %s?", path, meant)
		case places[general] == 1:
			p.warn(path, "%s has no effect here", path)
		case places[general] > 1:
			p.warn(path, "%s has no effect here (%d places)", general, places[general])
			places[general] = 0
		}
	}
}

// mergeAliases copies the values of alternative keys, such as dependencies, into the main ones.
func (p *planner) mergeAliases(d *definition) (sequential bool) {
	for _, id := range slices.Sorted(maps.Keys(d.Dependencies)) {
		if s := p.findStep("dependencies."+id, "dependencies", id); s != nil {
			s.Depends = append(s.Depends, d.Dependencies[id]...)
		}
	}
	for i, a := range d.Agents {
		for _, id := range a.AssignedTasks {
			if s := p.findStep(fmt.Sprintf("agents[%d].assignedTasks", i), "the agent "+a.ID, id); s != nil {
				s.AssignTo = agreedValue(p, s.path, "the agent of step "+s.ID, s.AssignTo, a.ID)
			}
		}
	}
	for i := range d.Steps {
		s := &d.Steps[i]
		s.Depends = append(s.Depends, s.Dependencies...)
		s.AssignTo = agreedValue(p, s.path, "the agent of step "+s.ID, s.AssignTo, s.AgentID, s.AssignToAgent)
	}
	e := d.Execution
	d.Settings.MaxConcurrency = agreedValue(p, "execution", "maxConcurrency", d.Settings.MaxConcurrency, e.MaxConcurrency, e.Parallelism.Max)
	d.Settings.Timeout = agreedValue(p, "execution", "the run's timeout", d.Settings.Timeout, e.Timeout)
	switch mode := schema.Fold(e.Mode); {
	case mode == "sequential":
		return true
	case text.Nearest(mode, slices.Values([]string{"sequential"})) != "":
		p.problem("execution.mode", "execution.mode is %q; did you mean sequential?", e.Mode)
	case mode != "" && mode != "parallel":
		p.warn("execution.mode", "execution.mode %q has no effect here; each step starts once those that it depends on are done", e.Mode)
	}
	return d.Parallel != nil && !*d.Parallel
}

// agreedValue returns a value that may be given in several places, which must agree.
func agreedValue[T comparable](p *planner, path, what string, values ...T) T {
	var unset T
	first := cmp.Or(values...)
	for _, value := range values {
		if value != unset && value != first {
			p.problem(path, "%s is given as both %v and %v; keep one", what, first, value)
		}
	}
	return first
}
