package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"github.com/claudeflow/claude-flow/internal/text"
)

// Evaluate reports whether the condition is true. lookup returns nil for an absent value.
func (c *Condition) Evaluate(lookup func(name string) (json.RawMessage, error)) (bool, error) {
	values, shown := map[string]any{}, []string{}
	for i, name := range c.References {
		encoded, err := lookup(name)
		if err != nil {
			return false, err
		}
		var value any
		_ = json.Unmarshal(encoded, &value) // it stays nil if there is none
		if slices.Contains(c.Quoted, i) {
			value = AsText(encoded)
		}
		values[placeholder(i)] = mapLeaves(value, wholeToInt)
		shown = append(shown, name+" is "+cmp.Or(text.FirstLine(string(encoded), 40), "absent"))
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
		return false, StepError("its condition `%s` cannot be decided, as %s: %s", c.Written, strings.Join(shown, " and "), explain(err))
	}
	return result == true, nil
}

// compile returns a program that may be run only once, since it counts its loop iterations.
func (c *Condition) compile() (*vm.Program, error) {
	turns := 0
	turn := expr.Function("$turn", func(...any) (any, error) {
		turns++
		if turns > maxIterations {
			return nil, fmt.Errorf("its loops take more than the limit of %d turns; work it out in a step", maxIterations)
		}
		return nil, nil
	})
	names := types.Map{}
	for i := range c.References {
		names[placeholder(i)] = types.Any
	}
	return expr.Compile(c.Expression, expr.Env(names), expr.Patch(absentIsFalse{}), expr.Patch(countIterations{}), turn)
}

// explain returns what went wrong, without the rewritten expression.
func explain(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return located.Message
	}
	return err.Error()
}

// wholeToInt turns a whole number into an int, which the operator % needs.
func wholeToInt(leaf any) any {
	if v, ok := leaf.(float64); ok && v == math.Trunc(v) && math.Abs(v) < 1<<53 {
		return int(v)
	}
	return leaf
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

// maxIterations bounds the loops of a condition, whose transaction blocks every other write. Tests lower it.
var maxIterations = 5_000_000

// countIterations makes each iteration of a loop such as all or filter call $turn.
type countIterations struct{}

func (countIterations) Visit(node *ast.Node) {
	if n, ok := (*node).(*ast.PredicateNode); ok {
		n.Node = &ast.SequenceNode{Nodes: []ast.Node{&ast.CallNode{Callee: &ast.IdentifierNode{Value: "$turn"}}, n.Node}}
	}
}
