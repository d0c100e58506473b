package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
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
		left, right, hyphened := strings.Cut(token, "-")
		switch first := token[0]; {
		case token == "===" || token == "!==":
			return token[:2]
		case first == '$':
			return use(strings.TrimSpace(token[2 : len(token)-1]))
		case first == '"' || first == '\'':
			if inside := token[1 : len(token)-1]; inside != "" && reference.FindString(inside) == inside && inside[1] == '{' {
				return "string(" + use(inside[2:len(inside)-1]) + ")"
			} else if reference.MatchString(inside) {
				p.problem(path, "the condition of step %s has a reference inside the text %s; join the two with +", s.ID, token)
			}
			return token
		case strings.ContainsRune("`.#0123456789", rune(first)), strings.HasSuffix(token, "("), slices.Contains(words, token):
			return token
		case token == "null" || token == "undefined":
			return "nil"
		case outermost && p.conditions[token] != "":
			return "(" + p.rewrite(s, path, c, p.conditions[token], false) + ")"
		case hyphened && !p.isKnown(s, head) && p.plan.Variables[left] != nil: // a subtraction
			return use(left) + "-" + p.rewrite(s, path, c, right, outermost)
		case head == token && !p.isKnown(s, head):
			known := slices.Concat(slices.Collect(maps.Keys(p.conditions)), slices.Collect(maps.Keys(p.plan.Variables)))
			p.problem(path, "the condition of step %s has %s, which is not a variable or one of conditions; %s", s.ID, token, p.suggest(token, slices.Values(known), "if it is text, put it in quotes"))
			return token
		}
		return use(token)
	})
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

func (c *condition) compile() (*vm.Program, error) {
	names := types.Map{}
	for i := range c.References {
		names[placeholder(i)] = types.Any
	}
	return expr.Compile(c.Expression, expr.Env(names), expr.Patch(absentIsFalse{}))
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
		values[placeholder(i)], shown = value, append(shown, name+" is "+cmp.Or(text.Line(string(encoded), 40), "absent"))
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
