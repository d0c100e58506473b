package toollint

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// rule is one thing to check of a tool.
type rule struct {
	id       string
	severity severity
	about    string
	check    func(c *checker, tool *node)
}

var rules = []rule{
	{"name-style", fail, "A name is camelCase, or snake_case with --naming snake.", checkName},
	{"description", fail, "A tool has a description.", func(c *checker, tool *node) {
		c.expect(tool.get("description").text() != "", tool, "it has no description")
	}},
	{"duplicate-key", fail, "No object has a key twice, and no two tools have one name.", checkDuplicates},
	{"input-schema", fail, `inputSchema is an object, with the type "object".`, func(c *checker, tool *node) {
		input := tool.get("inputSchema")
		c.expect(input.get("type").text() == "object", cmp.Or(input, tool), `its inputSchema must be an object with "type": "object"`)
	}},
	{"openapi-version", fail, "An embedded OpenAPI document is version 3.x.", checkOpenAPI},
	{"required-property", fail, "Each name in a schema's required is among its properties.", checkRequired},
	{"title", warning, "A tool has a title.", func(c *checker, tool *node) {
		c.expect(tool.get("title").text()+tool.get("annotations").get("title").text() != "", tool, "it has no title")
	}},
	{"output-schema", warning, "A tool has an outputSchema.", func(c *checker, tool *node) {
		c.expect(tool.get("outputSchema").isObject(), tool, "it has no outputSchema")
	}},
	{"property-description", info, "Each property has a description.", checkProperties},
}

var styles = map[string]*regexp.Regexp{
	"camel": regexp.MustCompile(`^[a-z][a-zA-Z0-9]*$`),
	"snake": regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`),
}

func checkName(c *checker, tool *node) {
	var name string
	if n := tool.get("name"); n != nil {
		name, _ = n.value.(string)
	}
	c.expect(styles[c.naming].MatchString(name), cmp.Or(tool.get("name"), tool), "the name %q does not match %s", name, styles[c.naming])
}

func checkDuplicates(c *checker, tool *node) {
	if name := tool.get("name").text(); name != "" {
		c.expect(!c.names[name], tool.get("name"), "an earlier tool has the same name")
		c.names[name] = true
	}
	tool.walk(c.checkKeys)
}

func (c *checker) checkKeys(n *node) {
	seen := map[string]bool{}
	for _, member := range n.children {
		c.expect(!seen[member.key], member, "the key %q is repeated", member.key)
		seen[member.key] = true
	}
}

// holdsData says which keys of a schema hold values, where anything may stand, and not more schema.
var holdsData = []string{"default", "const", "enum", "example", "examples"}

// namesSchemas says which keys hold schemas under names of the author's choosing, which are no keywords.
var namesSchemas = []string{"properties", "patternProperties", "$defs", "definitions", "schemas", "dependentSchemas"}

// schemas visits each object under n that could be a schema. around are the schemas that apply to the same value as it.
func schemas(n *node, around []*node, visit func(schema *node, around []*node)) {
	if n.isObject() {
		visit(n, around)
		around = append(slices.Clip(around), n)
	}
	for _, child := range n.children {
		switch {
		case n.isList():
			schemas(child, around, visit)
		case slices.Contains(holdsData, child.key):
		case slices.Contains(namesSchemas, child.key) && child.isObject():
			for _, named := range child.children {
				schemas(named, nil, visit)
			}
		case slices.Contains([]string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else"}, child.key):
			schemas(child, around, visit)
		default:
			schemas(child, nil, visit)
		}
	}
}

func checkOpenAPI(c *checker, tool *node) {
	schemas(tool, nil, func(n *node, _ []*node) {
		if version := n.get("openapi"); version != nil && version.kind == 0 {
			c.expect(strings.HasPrefix(fmt.Sprint(version.value), "3."), version, "the OpenAPI version %v is not 3.x", version.value)
		}
	})
}

func checkRequired(c *checker, tool *node) {
	schemas(tool, nil, func(n *node, around []*node) {
		if !n.get("required").isList() {
			return
		}
		related := append(slices.Clip(around), n)
		for i := 0; i < len(related); i++ {
			if parts := related[i].get("allOf"); parts.isList() {
				related = append(related, parts.children...)
			}
		}
		for _, name := range n.get("required").children {
			// What a reference brings in is not followed, so it gets the benefit of the doubt.
			declared := slices.ContainsFunc(related, func(s *node) bool { return s.get("properties").get(name.text()) != nil || s.get("$ref") != nil })
			c.expect(declared, name, "%q is required, but is not among the properties", name.text())
		}
	})
}

func checkProperties(c *checker, tool *node) {
	schemas(tool, nil, func(n *node, _ []*node) {
		if properties := n.get("properties"); properties.isObject() {
			for _, p := range properties.children {
				c.expect(p.get("description").text() != "" || p.get("$ref") != nil, p, "the property %q has no description", p.key)
			}
		}
	})
}
