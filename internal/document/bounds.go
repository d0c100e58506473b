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

// checkTokenCount runs before the lexer, which takes about a kilobyte for each value of a YAML file.
func checkTokenCount(data []byte) error {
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

// checkDepth runs before the parser, whose memory grows with the square of the depth.
// It ignores nesting by indentation, since the file's size grows just as fast with that.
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

// checkAliases runs before the decoder, which expands an alias that is merged with << or converted to text.
func checkAliases(body ast.Node) error {
	e := &expansion{anchors: map[string][]ast.Node{}, sizes: map[string]int{}}
	for _, node := range ast.Filter(ast.AnchorType, body) {
		anchor := node.(*ast.AnchorNode)
		name := anchor.Name.GetToken().Value
		e.anchors[name] = append(e.anchors[name], anchor.Value)
	}
	if len(e.anchors) > 0 && e.sizeOf(body) > maxValues {
		return fmt.Errorf("its aliases expand to more than %d values", maxValues)
	}
	return nil
}

// expansion counts the values that a node expands to, without building them.
type expansion struct {
	anchors map[string][]ast.Node
	sizes   map[string]int // by anchor
	count   int
}

func (e *expansion) sizeOf(node ast.Node) int {
	inner := &expansion{anchors: e.anchors, sizes: e.sizes}
	ast.Walk(inner, node)
	return inner.count
}

func (e *expansion) Visit(node ast.Node) ast.Visitor {
	switch n := node.(type) {
	case nil, *ast.MappingValueNode:
	case *ast.AliasNode:
		e.count += e.sizeOfAnchor(n.Value.GetToken().Value)
		return nil
	default:
		e.count += 1 + len(n.GetToken().Value)/valueSize
	}
	return e
}

// sizeOfAnchor returns the size of the largest anchor with a name, since the decoder may use any of them.
func (e *expansion) sizeOfAnchor(name string) int {
	size, known := e.sizes[name]
	if !known {
		e.sizes[name] = maxValues + 1 // so that an anchor which contains itself is over the limit
		for _, value := range e.anchors[name] {
			size = max(size, min(e.sizeOf(value), maxValues+1))
		}
		e.sizes[name] = size
	}
	return size
}
