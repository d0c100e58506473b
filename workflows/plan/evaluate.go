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

// ErrNoData is the error of a lookup in the data of a step that gave none.
var ErrNoData = errors.New("the step gave no data")

// Evaluate reports whether the condition is true. lookup returns nil for an absent value.
// A value for which it returns ErrNoData may be tested for nil, but any other use of it leaves the condition undecided.
func (c *Condition) Evaluate(lookup func(name string) (json.RawMessage, error)) (bool, error) {
	values, shown := map[string]any{}, []string{}
	noData := requireData{}
	for i, name := range c.References {
		encoded, err := lookup(name)
		if errors.Is(err, ErrNoData) {
			noData[placeholder(i)] = name
		} else if err != nil {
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
	program, err := c.compile(noData)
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
func (c *Condition) compile(noData requireData) (*vm.Program, error) {
	turns := 0
	turn := expr.Function("$turn", func(...any) (any, error) {
		turns++
		if turns > maxIterations {
			return nil, fmt.Errorf("its loops take more than the limit of %d turns; work it out in a step", maxIterations)
		}
		return nil, nil
	})
	undecided := expr.Function(undecidedFunction, func(args ...any) (any, error) {
		return nil, fmt.Errorf("the step behind %s gave no data; list the field in that step's output, or give it a default with ??", noData[fmt.Sprint(args[0])])
	})
	names := types.Map{}
	for i := range c.References {
		names[placeholder(i)] = types.Any
	}
	return expr.Compile(c.Expression, expr.Env(names), expr.Patch(noData), expr.Patch(absentIsFalse{}), expr.Patch(countIterations{}), turn, undecided)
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

const undecidedFunction = "$undecided"

// requireData makes a condition fail if it comes to a value from a step that gave no data, unless it only asks whether that is nil.
// It has the names of those values, by placeholder.
type requireData map[string]string

// Visit sees a node after its operands, so it replaces each such value and then puts back those that are tested for nil.
func (r requireData) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if r[n.Value] != "" {
			ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: undecidedFunction}, Arguments: []ast.Node{&ast.StringNode{Value: n.Value}}})
		}
	case *ast.MemberNode:
		if n.Optional {
			allowNoData(&n.Node)
		}
	case *ast.BinaryNode:
		_, leftIsNil := n.Left.(*ast.NilNode)
		_, rightIsNil := n.Right.(*ast.NilNode)
		if n.Operator == "??" {
			allowNoData(&n.Left)
		} else if (n.Operator == "==" || n.Operator == "!=") && (leftIsNil || rightIsNil) {
			allowNoData(&n.Left)
			allowNoData(&n.Right)
		}
	}
}

// allowNoData undoes requireData for one operand.
func allowNoData(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.CallNode:
		if n.Callee.String() == undecidedFunction {
			ast.Patch(node, &ast.IdentifierNode{Value: n.Arguments[0].(*ast.StringNode).Value})
		}
	case *ast.BinaryNode:
		if n.Operator == "??" { // as in a ?? b ?? false
			allowNoData(&n.Right)
		}
	}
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
