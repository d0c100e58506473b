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
	if tool.content {
		return decideContent(p.Rules(), caller, tool)
	}
	return p.gatewayTools.Load().rules.Decide(tool.aliases, caller.Agents)
}

// Rules returns the policy.
func (p *Pipeline) Rules() policy.Rules { return p.gatewayTools.Load().rules }

// UnmatchedRules returns the rules that match no tool, which are most likely mistyped.
func (p *Pipeline) UnmatchedRules() (unmatched []policy.Rule) {
	a := p.gatewayTools.Load()
	tools := slices.Concat(p.Tools, a.tools)
	for _, rule := range a.rules {
		if !slices.ContainsFunc(tools, func(t *Tool) bool { return !t.Exempt && rule.Covers(t.aliases) }) {
			unmatched = append(unmatched, rule)
		}
	}
	return unmatched
}

func (p *Pipeline) authorize(caller *auth.Caller, tool *Tool) (policy.Rule, error) {
	rule := p.Rule(caller, tool)
	policyOnly := caller.TaskID != "" && tool.Toolset == GatewayToolset // an attempt needs no permission for gateway tools
	switch {
	case !policyOnly && !caller.Can(tool.Permission):
		return rule, caller.Require(tool.Permission, tool.Name)
	case caller.DeniedToolset != "" && caller.DeniedToolset == tool.Toolset:
		return rule, fault.New(fault.Forbidden, "the %s may not use the %s tools", caller.Name, caller.DeniedToolset)
	case rule.Level == policy.Deny:
		return rule, fault.New(fault.Forbidden, "%s is denied by %s", tool.Name, rule)
	}
	return rule, nil
}

// Allows reports whether the caller's permissions and the policy let it call the tool.
func (p *Pipeline) Allows(caller *auth.Caller, tool *Tool) bool {
	_, err := p.authorize(caller, tool)
	return err == nil
}
