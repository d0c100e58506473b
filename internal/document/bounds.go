package document

import (
	"bytes"
	"fmt"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/claudeflow/claude-flow/internal/schema"
)

const (
	// maxValues stops YAML aliases from multiplying a small file into a huge value.
	maxValues = 1_000_000
	// valueSize is how many bytes of a long text count as one more value.
	valueSize = 32
)

var errTooDeep = fmt.Errorf("it nests deeper than the limit of %d", schema.MaxDepth)

// checkMarks comes before the lexer, which takes about a kilobyte for each value of a YAML file.
func checkMarks(data []byte) error {
	const most = 300_000
	marks := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- ", "? ", ": "} {
		marks += bytes.Count(data, []byte(mark))
	}
	if marks > most {
		return fmt.Errorf("it has more lines, keys and commas than the limit of %d; write it as plain JSON", most)
	}
	return nil
}

// checkDepth comes before the parser, whose memory grows with the square of the depth.
// It leaves out nesting by indentation, which makes the file grow as fast.
func checkDepth(tokens token.Tokens) error {
	brackets, onLine, line := 0, 0, 0
	for _, t := range tokens {
		if t.Position.Line != line {
			onLine, line = 0, t.Position.Line
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(0, brackets-1)
		case token.SequenceEntryType, token.MappingKeyType:
			onLine++
		}
		if brackets+onLine > schema.MaxDepth {
			return errTooDeep
		}
	}
	return nil
}

// checkAliases comes before the decoder, which itself expands an alias that is merged with << or made text of.
func checkAliases(body ast.Node) error {
	e := &expansion{anchors: map[string][]ast.Node{}, sizes: map[string]int{}}
	for _, node := range ast.Filter(ast.AnchorType, body) {
		anchor := node.(*ast.AnchorNode)
		name := anchor.Name.GetToken().Value
		e.anchors[name] = append(e.anchors[name], anchor.Value)
	}
	if len(e.anchors) > 0 && e.of(body) > maxValues {
		return fmt.Errorf("its aliases expand to more than %d values", maxValues)
	}
	return nil
}

// expansion counts the values that a node stands for, without making them.
type expansion struct {
	anchors map[string][]ast.Node
	sizes   map[string]int // by anchor
	count   int
}

func (e *expansion) of(node ast.Node) int {
	inner := &expansion{anchors: e.anchors, sizes: e.sizes}
	ast.Walk(inner, node)
	return inner.count
}

func (e *expansion) Visit(node ast.Node) ast.Visitor {
	switch n := node.(type) {
	case nil, *ast.MappingValueNode:
	case *ast.AliasNode:
		e.count += e.ofAnchor(n.Value.GetToken().Value)
		return nil
	default:
		e.count += 1 + len(n.GetToken().Value)/valueSize
	}
	return e
}

// ofAnchor takes the largest of the values that have a name, since the decoder may use any of them.
func (e *expansion) ofAnchor(name string) int {
	size, known := e.sizes[name]
	if !known {
		e.sizes[name] = maxValues + 1 // which stands if it holds itself
		for _, value := range e.anchors[name] {
			size = max(size, min(e.of(value), maxValues+1))
		}
		e.sizes[name] = size
	}
	return size
}
