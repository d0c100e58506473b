package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

func parseAST(data []byte) (*ast.File, error) {
	tokens := lexer.Tokenize(strings.ReplaceAll(string(data), "\r\n", "\n"))
	for _, t := range tokens {
		// The parser would drop a tag, and so turn a negated condition or command into its opposite.
		if t.Type == token.TagType && !strings.HasPrefix(t.Value, "!!") {
			return nil, fmt.Errorf("line %d has text that begins with !, which YAML takes for a tag; put that text in quotes", t.Position.Line)
		}
	}
	if err := checkDepth(tokens); err != nil {
		return nil, err
	}
	return parser.Parse(tokens, 0, parser.AllowDuplicateMapKey()) // findRepeat words that better
}

func parseYAML(data []byte) (any, error) {
	file, err := parseAST(data)
	if err != nil {
		return nil, err
	}
	var body ast.Node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if body != nil {
			return nil, errors.New("it holds more than one document")
		}
		body = doc.Body
	}
	if body == nil {
		return nil, nil
	}
	if err := checkAliases(body); err != nil {
		return nil, err
	}
	if err := findRepeat(func(visit visitor) { visit.walkYAML(body, "") }); err != nil {
		return nil, err
	}
	ast.Walk(keepDigits{}, body)
	var value any
	if err := yaml.NodeToValue(body, &value); err != nil {
		return nil, err
	}
	return toGeneric(value), nil
}

// keepDigits turns a number into text where reading it as one would change
// how it is written: version 1.10 must not become 1.1, nor mode 0755 become 493.
type keepDigits struct{}

func (v keepDigits) Visit(node ast.Node) ast.Visitor {
	switch n := node.(type) {
	case *ast.MappingValueNode:
		n.Value = asWritten(n.Value)
	case *ast.AnchorNode:
		n.Value = asWritten(n.Value)
	case *ast.SequenceNode:
		for i := range n.Values {
			n.Values[i] = asWritten(n.Values[i])
		}
	}
	return v
}

func asWritten(node ast.Node) ast.Node {
	switch node.(type) {
	case *ast.IntegerNode, *ast.FloatNode, *ast.InfinityNode, *ast.NanNode:
		if fmt.Sprint(node.(ast.ScalarNode).GetValue()) != node.GetToken().Value {
			return ast.String(node.GetToken())
		}
	}
	return node
}

func toGeneric(value any) any {
	switch v := value.(type) {
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, item := range v {
			object[key] = toGeneric(item)
		}
		return object
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = toGeneric(item)
		}
		return list
	case int, int64, uint64, float64:
		if number := fmt.Sprint(v); json.Valid([]byte(number)) { // not infinity or NaN
			return json.Number(number)
		}
	case nil, bool, string:
		return v
	}
	return fmt.Sprint(value)
}
