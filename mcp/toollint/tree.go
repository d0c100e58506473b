package toollint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/claudeflow/claude-flow/internal/schema"
)

// node is a JSON value that keeps what decoding would lose: its line, and keys that repeat.
type node struct {
	key      string // its key or index in its parent
	path     string // a JSON Pointer
	line     int
	kind     json.Delim // '{', '[', or 0 for any other value
	value    any
	children []*node
}

// get returns an object's member, or nil. If the key is repeated it returns the last, as most parsers do.
func (n *node) get(key string) (found *node) {
	if n.isObject() {
		for _, child := range n.children {
			if child.key == key {
				found = child
			}
		}
	}
	return found
}

func (n *node) isObject() bool { return n != nil && n.kind == '{' }

func (n *node) isList() bool { return n != nil && n.kind == '[' }

// text returns a string's content, without spaces around it, and "" for anything else.
func (n *node) text() string {
	if n == nil {
		return ""
	}
	s, _ := n.value.(string)
	return strings.TrimSpace(s)
}

func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}

const maxDepth = 200

type parser struct {
	*json.Decoder
	data         []byte
	offset, line int
}

func parse(data []byte) (*node, error) {
	var whole json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &whole)); ok {
		return nil, fmt.Errorf("line %d is not valid JSON: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), syntax)
	}
	if schema.Depth(data) > maxDepth {
		return nil, fmt.Errorf("it nests deeper than the limit of %d", maxDepth)
	}
	p := &parser{Decoder: json.NewDecoder(bytes.NewReader(data)), data: data, line: 1}
	p.UseNumber()
	return p.node("", ""), nil
}

// token returns the next token of a text that is known to be valid, and moves line to where it ends.
func (p *parser) token() json.Token {
	token, _ := p.Token()
	end := int(p.InputOffset())
	p.line += bytes.Count(p.data[p.offset:end], []byte("\n"))
	p.offset = end
	return token
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (p *parser) node(key, path string) *node {
	n := &node{key: key, path: path, value: p.token()}
	n.line = p.line
	n.kind, _ = n.value.(json.Delim)
	if n.kind == 0 {
		return n
	}
	for p.More() {
		key := strconv.Itoa(len(n.children))
		if n.kind == '{' {
			key, _ = p.token().(string)
		}
		n.children = append(n.children, p.node(key, path+"/"+pointerEscapes.Replace(key)))
	}
	p.token()
	return n
}
