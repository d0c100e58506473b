package flow

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"github.com/claudeflow/claude-flow/internal/text"
)

// condition is an expression in which each reference has been replaced by a name of its own, so that a value is never read as one.
type condition struct {
	Written    string   `json:"written"`
	Expression string   `json:"expression"`
	References []string `json:"references,omitempty"`
	// Quoted are the positions of those references that stand for their text.
	Quoted []int `json:"quoted,omitempty"`
}

var (
	// byKey matches outputs['step.field'].
	byKey = regexp.MustCompile(`\b(outputs|variables|steps)\[\s*['"]([\pL\pN_.-]+)['"]\s*\]`)
	// lexeme matches text in quotes, a number, a reference in braces, a dotted name with what is before and after it, and JavaScript's comparisons.
	lexeme = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|\d[\w.]*|\$\{[^}]*\}|[.#]?[\pL_][\pL\pN_-]*(?:\.[\pL\pN_]+(?:-[\pL_][\pL\pN_]*)*)*\(?|[=!]==`)
	words  = strings.Fields("true false nil and or not in matches contains startsWith endsWith")
)

func placeholder(i int) string { return "value" + strconv.Itoa(i+1) }

// condition checks a step's condition.
func (p *planner) condition(s *PlannedStep, path string) {
	c := &condition{Written: s.Condition}
	before := len(p.problems)
	c.Expression = p.rewrite(s, path, c, s.Condition, true)
	if _, err := c.compile(); err != nil && len(p.problems) == before {
		p.problem(path, `the condition of step %s cannot be read: %s; write one such as a.data.count > 0 && b.status == "completed"`, s.ID, c.explain(err))
	}
	p.checkStatuses(s, path, c)
	s.script.Condition = c
}

func (p *planner) rewrite(s *PlannedStep, path string, c *condition, written string, outermost bool) string {
	use := func(name string) string {
		p.refer(s, path, name)
		c.References = append(c.References, name)
		return placeholder(len(c.References) - 1)
	}
	return lexeme.ReplaceAllStringFunc(byKey.ReplaceAllString(written, "$1.$2"), func(token string) string {
		head, _, _ := strings.Cut(token, ".")
		left, right, subtracts := p.subtraction(s, token)
		switch first := token[0]; {
		case token == "===" || token == "!==":
			return token[:2]
		case first == '$':
			return use(strings.TrimSpace(token[2 : len(token)-1]))
		case first == '"' || first == '\'':
			if inside := token[1 : len(token)-1]; inside != "" && reference.FindString(inside) == inside && inside[1] == '{' {
				c.Quoted = append(c.Quoted, len(c.References))
				return use(inside[2 : len(inside)-1])
			} else if reference.MatchString(inside) {
				p.problem(path, "the condition of step %s has a reference inside the text %s; join the two with +", s.ID, token)
			}
			return token
		case strings.HasSuffix(token, "(") && head != token && head != "":
			p.problem(path, `the condition of step %s calls %s…), but values have no methods; use an operator such as contains, startsWith or in`, s.ID, token)
			return token
		case strings.ContainsRune("`.#0123456789", rune(first)), strings.HasSuffix(token, "("), slices.Contains(words, token):
			return token
		case token == "null" || token == "undefined":
			return "nil"
		case !outermost && p.conditions[token] != "" && !p.isKnown(s, token):
			p.problem(path, "the condition of step %s uses one of conditions that uses another, %s; write that out in it", s.ID, token)
			return token
		case outermost && p.conditions[token] != "":
			return "(" + p.rewrite(s, path, c, p.conditions[token], false) + ")"
		case subtracts:
			return use(left) + "-" + p.rewrite(s, path, c, right, outermost)
		case head == token && !p.isKnown(s, head):
			known := slices.Concat(slices.Collect(maps.Keys(p.conditions)), slices.Collect(maps.Keys(p.plan.Variables)))
			p.problem(path, "the condition of step %s has %s, which is not a variable or one of conditions; %s", s.ID, token, p.suggest(token, slices.Values(known), "if it is text, put it in quotes"))
			return token
		}
		return use(token)
	})
}

// subtraction splits a name at a hyphen that is a minus: one after a variable, or before another step's result.
func (p *planner) subtraction(s *PlannedStep, token string) (left, right string, found bool) {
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

var comparedStatus = regexp.MustCompile(`value(\d+)\s*([=!])=\s*["']([^"']*)["']`)

// checkStatuses finds comparisons with a step's status that could never be true.
func (p *planner) checkStatuses(s *PlannedStep, path string, c *condition) {
	for _, match := range comparedStatus.FindAllStringSubmatch(c.Expression, -1) {
		n, _ := strconv.Atoi(match[1])
		if n < 1 || n > len(c.References) {
			continue
		}
		switch from := s.script.Sources[c.References[n-1]]; {
		case p.planned[from.Step] == nil || !slices.Equal(from.Path, []string{"status"}):
		case !slices.Contains([]string{"completed", "failed", "skipped"}, match[3]):
			p.problem(path, "the condition of step %s compares a status with %q; by then a step is completed, failed or skipped", s.ID, match[3])
		case match[3] == "failed" && match[2] == "=" && !p.planned[from.Step].AllowFailure:
			p.warn(path, "step %s is cancelled if %s fails, whatever its condition; give %[2]s allowFailure", s.ID, from.Step)
		}
	}
}

// typed returns a JSON value with its whole numbers as integers, which % needs.
func typed(value any) any {
	switch v := value.(type) {
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1<<53 {
			return int(v)
		}
	case []any:
		for i := range v {
			v[i] = typed(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = typed(v[key])
		}
	}
	return value
}

// absentIsFalse lets a field that a step did not produce stand where true or false is wanted.
type absentIsFalse struct{}

func (absentIsFalse) Visit(node *ast.Node) {
	orFalse := func(n ast.Node) ast.Node { return &ast.BinaryNode{Operator: "??", Left: n, Right: &ast.BoolNode{}} }
	switch n := (*node).(type) {
	case *ast.UnaryNode:
		if n.Operator == "!" || n.Operator == "not" {
			n.Node = orFalse(n.Node)
		}
	case *ast.BinaryNode:
		if slices.Contains([]string{"&&", "and", "||", "or"}, n.Operator) {
			n.Left, n.Right = orFalse(n.Left), orFalse(n.Right)
		}
	}
}

// maxTurns bounds the loops of a condition, since it is decided in a transaction that every other write waits for.
const maxTurns = 5_000_000

// countTurns has each turn of a loop such as all or filter call $turn.
type countTurns struct{}

func (countTurns) Visit(node *ast.Node) {
	if n, ok := (*node).(*ast.PredicateNode); ok {
		n.Node = &ast.SequenceNode{Nodes: []ast.Node{&ast.CallNode{Callee: &ast.IdentifierNode{Value: "$turn"}}, n.Node}}
	}
}

// compile returns a program that is good for one run.
func (c *condition) compile() (*vm.Program, error) {
	turns := 0
	turn := expr.Function("$turn", func(...any) (any, error) {
		if turns++; turns > maxTurns {
			return nil, fmt.Errorf("its loops take more than the limit of %d turns; work it out in a step", maxTurns)
		}
		return nil, nil
	})
	names := types.Map{}
	for i := range c.References {
		names[placeholder(i)] = types.Any
	}
	return expr.Compile(c.Expression, expr.Env(names), expr.Patch(absentIsFalse{}), expr.Patch(countTurns{}), turn)
}

// explain returns what went wrong, without the rewritten expression.
func (c *condition) explain(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return located.Message
	}
	return err.Error()
}

// holds decides the condition. lookup returns nil for what is absent.
func (c *condition) holds(lookup func(name string) (json.RawMessage, error)) (bool, error) {
	values, shown := map[string]any{}, []string{}
	for i, name := range c.References {
		encoded, err := lookup(name)
		if err != nil {
			return false, err
		}
		var value any
		_ = json.Unmarshal(encoded, &value) // it stays nil if there is none
		if slices.Contains(c.Quoted, i) {
			value = asText(encoded)
		}
		values[placeholder(i)], shown = typed(value), append(shown, name+" is "+cmp.Or(text.Line(string(encoded), 40), "absent"))
	}
	var result any
	program, err := c.compile()
	if err == nil {
		result, err = expr.Run(program, values)
	}
	if _, decided := result.(bool); err == nil && !decided && result != nil {
		err = errors.New("it is neither true nor false")
	}
	if err != nil {
		return false, unusable("its condition `%s` cannot be decided, as %s: %s", c.Written, strings.Join(shown, " and "), c.explain(err))
	}
	return result == true, nil
}
