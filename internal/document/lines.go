package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/claudeflow/claude-flow/internal/schema"
)

// Lines maps paths such as tasks[2].depends to their line numbers in a file.
type Lines map[string]int

// ReadLines returns the Lines of a JSON or YAML file, or as many as it can make out.
func ReadLines(path string) Lines {
	lines := Lines{}
	data, _ := ReadText(path)
	if json.Valid(data) {
		(&jsonWalk{lines: lines, data: data, decoder: json.NewDecoder(bytes.NewReader(data)), line: 1}).value("")
	} else if file, err := parseAST(data); err == nil {
		for _, doc := range file.Docs {
			lines.walk(doc.Body, "")
		}
	}
	return lines
}

// Set notes the line of a path.
func (l Lines) Set(path string, line int) { l["."+schema.Fold(path)] = line }

// Of returns the line of a path, or of its nearest ancestor. It is 0 if there is none.
func (l Lines) Of(path string) int {
	for path = "." + schema.Fold(path); l[path] == 0 && path != ""; {
		path = path[:strings.LastIndexAny(path, ".[")]
	}
	return l[path]
}

func (l Lines) walk(node ast.Node, path string) {
	switch n := node.(type) {
	case *ast.AnchorNode:
		l.walk(n.Value, path)
	case *ast.MappingNode:
		for _, pair := range n.Values {
			l.walk(pair, path)
		}
	case *ast.MappingValueNode:
		key := n.Key.GetToken()
		path += "." + schema.Fold(key.Value)
		l[path] = key.Position.Line
		l.walk(n.Value, path)
	case *ast.SequenceNode:
		for i, item := range n.Values {
			at := fmt.Sprintf("%s[%d]", path, i)
			l[at] = item.GetToken().Position.Line
			l.walk(item, at)
		}
	}
}

type jsonWalk struct {
	lines   Lines
	data    []byte
	decoder *json.Decoder
	offset  int64
	line    int
}

// next returns a token of JSON that is known to be valid.
func (w *jsonWalk) next() json.Token {
	token, _ := w.decoder.Token()
	w.line += bytes.Count(w.data[w.offset:w.decoder.InputOffset()], []byte("\n"))
	w.offset = w.decoder.InputOffset()
	return token
}

func (w *jsonWalk) value(path string) {
	token := w.next()
	if path != "" && w.lines[path] == 0 {
		w.lines[path] = w.line
	}
	opening, nested := token.(json.Delim)
	for i := 0; nested && w.decoder.More(); i++ {
		at := fmt.Sprintf("%s[%d]", path, i)
		if opening == '{' {
			at = path + "." + schema.Fold(fmt.Sprint(w.next()))
			w.lines[at] = w.line
		}
		w.value(at)
	}
	if nested {
		w.next()
	}
}
