package pipeline

import (
	"slices"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/policy"
)

// Rule returns the rule of the policy that decides a caller's use of a tool.
func (p *Pipeline) Rule(caller *auth.Caller, tool *Tool) policy.Rule {
	if tool.Exempt {
		return policy.Rule{Level: policy.Allow}
	}
	return p.attached.Load().rules.Decide(tool.spellings, caller.Agents)
}

// Rules returns the policy.
func (p *Pipeline) Rules() policy.Rules { return p.attached.Load().rules }

// IdleRules returns the rules that match no tool, which are most likely mistyped.
func (p *Pipeline) IdleRules() (idle []policy.Rule) {
	a := p.attached.Load()
	tools := slices.Concat(p.Tools, a.tools)
	for _, rule := range a.rules {
		if !slices.ContainsFunc(tools, func(t *Tool) bool { return !t.Exempt && rule.Covers(t.spellings) }) {
			idle = append(idle, rule)
		}
	}
	return idle
}

// permit returns a Forbidden error unless a caller has a tool's permission and the policy does not deny it. Otherwise it returns the rule.
func (p *Pipeline) permit(caller *auth.Caller, tool *Tool) (policy.Rule, error) {
	rule := p.Rule(caller, tool)
	if byPolicyAlone := caller.TaskID != "" && tool.Toolset == gatewayToolset; !byPolicyAlone && !caller.Can(tool.Permission) {
		return rule, caller.Need(tool.Permission, tool.Name)
	} else if caller.Barred != "" && caller.Barred == tool.Toolset {
		return rule, fault.New(fault.Forbidden, "the %s may not use the %s tools", caller.Name, caller.Barred)
	} else if rule.Level == policy.Deny {
		return rule, fault.New(fault.Forbidden, "%s is denied by %s", tool.Name, rule)
	}
	return rule, nil
}

// May reports whether permit would pass.
func (p *Pipeline) May(caller *auth.Caller, tool *Tool) bool {
	_, err := p.permit(caller, tool)
	return err == nil
}
