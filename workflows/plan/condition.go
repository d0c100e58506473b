package plan

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// Condition is an expression in which each reference is replaced by a placeholder, so that a value is never parsed as code.
type Condition struct {
	Written    string   `json:"written"`
	Expression string   `json:"expression"`
	References []string `json:"references,omitempty"`
	// Quoted are the indexes of the references that were written in quotes, and so are compared as text.
	Quoted []int `json:"quoted,omitempty"`
}

var (
	// bracketReference matches outputs['step.field'].
	bracketReference = text.LazyRegexp(`\b(outputs|variables|steps)\[\s*['"]([\pL\pN_.-]+)['"]\s*\]`)
	// conditionToken matches text in quotes, a number, a reference in braces, a dotted name with what is before and after it, and JavaScript's comparisons.
	conditionToken = text.LazyRegexp(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|\d[\w.]*|\$\{[^}]*\}|[.#]?[\pL_][\pL\pN_-]*(?:\.[\pL\pN_]+(?:-[\pL_][\pL\pN_]*)*)*\(?|[=!]==`)
	keywords       = strings.Fields("true false nil and or not in matches contains startsWith endsWith")
)

func placeholder(i int) string { return "value" + strconv.Itoa(i+1) }

func (p *planner) compileCondition(s *PlannedStep, path string) {
	c := &Condition{Written: s.Condition}
	before := len(p.problems)
	c.Expression = p.rewriteCondition(s, path, c, s.Condition, true)
	if _, err := c.compile(nil); err != nil && len(p.problems) == before {
		p.problem(path, `the condition of step %s cannot be read: %s; write one such as a.data.count > 0 && b.status == "completed"`, s.ID, explain(err))
	}
	p.checkStatuses(s, path, c)
	s.Script.Condition = c
}

// rewriteCondition replaces references with placeholders, and adds them to c. Only the outermost call expands named conditions.
func (p *planner) rewriteCondition(s *PlannedStep, path string, c *Condition, written string, outermost bool) string {
	use := func(name string) string {
		p.resolve(s, path, name)
		c.References = append(c.References, name)
		return placeholder(len(c.References) - 1)
	}
	return conditionToken().ReplaceAllStringFunc(bracketReference().ReplaceAllString(written, "$1.$2"), func(token string) string {
		head, _, _ := strings.Cut(token, ".")
		left, right, subtracts := p.splitSubtraction(s, token)
		switch first := token[0]; {
		case token == "===" || token == "!==":
			return token[:2]
		case first == '$':
			return use(strings.TrimSpace(token[2 : len(token)-1]))
		case first == '"' || first == '\'':
			if inside := token[1 : len(token)-1]; inside != "" && referencePattern().FindString(inside) == inside && inside[1] == '{' {
				c.Quoted = append(c.Quoted, len(c.References))
				return use(inside[2 : len(inside)-1])
			} else if referencePattern().MatchString(inside) {
				p.problem(path, "the condition of step %s has a reference inside the text %s; join the two with +", s.ID, token)
			}
			return token
		case strings.HasSuffix(token, "(") && head != token && head != "":
			p.problem(path, `the condition of step %s calls %s…), but values have no methods; use an operator such as contains, startsWith or in`, s.ID, token)
			return token
		case strings.ContainsRune("`.#0123456789", rune(first)), strings.HasSuffix(token, "("), slices.Contains(keywords, token):
			return token
		case token == "null" || token == "undefined":
			return "nil"
		case !outermost && p.conditions[token] != "" && !p.isKnown(s, token):
			p.problem(path, "the condition of step %s uses one of conditions that uses another, %s; write that out in it", s.ID, token)
			return token
		case outermost && p.conditions[token] != "":
			return "(" + p.rewriteCondition(s, path, c, p.conditions[token], false) + ")"
		case subtracts:
			return use(left) + "-" + p.rewriteCondition(s, path, c, right, outermost)
		case head == token && !p.isKnown(s, head):
			known := slices.Concat(slices.Collect(maps.Keys(p.conditions)), slices.Collect(maps.Keys(p.plan.Variables)))
			p.problem(path, "the condition of step %s has %s, which is not a variable or one of conditions; %s", s.ID, token, p.suggest(token, slices.Values(known), "if it is text, put it in quotes"))
			return token
		}
		return use(token)
	})
}

// splitSubtraction splits a name at a hyphen that is a minus: one after a variable, or before another step's result.
func (p *planner) splitSubtraction(s *PlannedStep, token string) (left, right string, found bool) {
	head, _, _ := strings.Cut(token, ".")
	for i, r := range token {
		if r != '-' {
			continue
		}
		next, _, dotted := strings.Cut(token[i+1:], ".")
		if !p.isKnown(s, head) && p.plan.Variables[token[:i]] != nil || i > len(head) && (dotted && p.isKnown(s, next) || p.plan.Variables[next] != nil) {
			return token[:i], token[i+1:], true
		}
	}
	return "", "", false
}

var comparedStatus = text.LazyRegexp(`value(\d+)\s*([=!])=\s*["']([^"']*)["']`)

// checkStatuses finds comparisons with a step's status that could never be true.
func (p *planner) checkStatuses(s *PlannedStep, path string, c *Condition) {
	for _, match := range comparedStatus().FindAllStringSubmatch(c.Expression, -1) {
		n, _ := strconv.Atoi(match[1])
		if n < 1 || n > len(c.References) {
			continue
		}
		switch from := s.Script.Sources[c.References[n-1]]; {
		case p.planned[from.Step] == nil || !slices.Equal(from.Path, []string{"status"}):
		case !slices.Contains([]string{"completed", "failed", "skipped"}, match[3]):
			p.problem(path, "the condition of step %s compares a status with %q; by then a step is completed, failed or skipped", s.ID, match[3])
		case match[3] == "failed" && match[2] == "=" && !p.planned[from.Step].AllowFailure:
			p.warn(path, "step %s is cancelled if %s fails, whatever its condition; give %[2]s allowFailure", s.ID, from.Step)
		}
	}
}
