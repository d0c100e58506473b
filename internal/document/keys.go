package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// visitor is told of each key and list item of a file, by its path as it is written, such as .tasks[2].depends.
// earlier is the line on which the same object has that key already, or 0.
type visitor func(path string, line, earlier int)

// findRepeat returns an error for the first key that a walk meets twice in one object. A parser would keep only one of the values.
func findRepeat(walk func(visitor)) (err error) {
	walk(func(path string, line, earlier int) {
		if earlier > 0 && err == nil {
			err = errors.New(GivenTwice(strings.TrimPrefix(path, "."), earlier, line))
		}
	})
	return err
}

// GivenTwice is the message about a name that two lines of a file give.
func GivenTwice(name string, first, second int) string {
	where := fmt.Sprintf("lines %d and %d", first, second)
	if first == second {
		where = fmt.Sprintf("line %d", first)
	}
	return fmt.Sprintf("%s is given twice, on %s; make them one", name, where)
}

func (visit visitor) walkYAML(node ast.Node, path string) {
	switch n := node.(type) {
	case *ast.AnchorNode:
		visit.walkYAML(n.Value, path)
	case *ast.TagNode:
		visit.walkYAML(n.Value, path)
	case *ast.MappingValueNode:
		visit.walkYAML(&ast.MappingNode{Values: []*ast.MappingValueNode{n}}, path)
	case *ast.MappingNode:
		seen := map[string]int{}
		for _, pair := range n.Values {
			key, line := keyText(pair.Key), pair.Key.GetToken().Position.Line
			visit(path+"."+key, line, seen[key])
			seen[key] = line
			visit.walkYAML(pair.Value, path+"."+key)
		}
	case *ast.SequenceNode:
		for i, item := range n.Values {
			at := fmt.Sprintf("%s[%d]", path, i)
			visit(at, item.GetToken().Position.Line, 0)
			visit.walkYAML(item, at)
		}
	}
}

func keyText(node ast.Node) string {
	switch n := node.(type) {
	case *ast.MappingKeyNode:
		return keyText(n.Value)
	case *ast.AnchorNode:
		return keyText(n.Value)
	case *ast.TagNode:
		return keyText(n.Value)
	case *ast.AliasNode:
		return n.String()
	case nil:
		return ""
	}
	return node.GetToken().Value
}

// walkJSON takes JSON that is known to be valid.
func (visit visitor) walkJSON(data []byte) {
	w := &jsonWalk{visit: visit, data: data, decoder: json.NewDecoder(bytes.NewReader(data)), line: 1}
	w.decoder.UseNumber()
	w.value(w.next(), "")
}

type jsonWalk struct {
	visit   visitor
	data    []byte
	decoder *json.Decoder
	offset  int64
	line    int
}

func (w *jsonWalk) next() json.Token {
	token, _ := w.decoder.Token()
	w.line += bytes.Count(w.data[w.offset:w.decoder.InputOffset()], []byte("\n"))
	w.offset = w.decoder.InputOffset()
	return token
}

// value walks the value that begins with a token.
func (w *jsonWalk) value(first json.Token, path string) {
	switch first {
	case json.Delim('{'):
		for seen := map[string]int{}; w.decoder.More(); {
			key := fmt.Sprint(w.next())
			w.visit(path+"."+key, w.line, seen[key])
			seen[key] = w.line
			w.value(w.next(), path+"."+key)
		}
		w.next()
	case json.Delim('['):
		for i := 0; w.decoder.More(); i++ {
			item, at := w.next(), fmt.Sprintf("%s[%d]", path, i)
			w.visit(at, w.line, 0)
			w.value(item, at)
		}
		w.next()
	}
}
