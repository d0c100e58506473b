package toollint

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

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

// dataKeywords are the keywords whose values are arbitrary data, not schemas.
var dataKeywords = []string{"default", "const", "enum", "example", "examples"}

// schemaMapKeywords are the keywords whose values map arbitrary names to schemas.
var schemaMapKeywords = []string{"properties", "patternProperties", "$defs", "definitions", "schemas", "dependentSchemas"}

// walkSchemas visits each object under n that could be a schema. enclosing lists the outer schemas that apply to the same value.
func walkSchemas(n *node, enclosing []*node, visit func(schema *node, enclosing []*node)) {
	if n.isObject() {
		visit(n, enclosing)
		enclosing = append(slices.Clip(enclosing), n)
	}
	for _, child := range n.children {
		switch {
		case n.isList():
			walkSchemas(child, enclosing, visit)
		case slices.Contains(dataKeywords, child.key):
		case slices.Contains(schemaMapKeywords, child.key) && child.isObject():
			for _, named := range child.children {
				walkSchemas(named, nil, visit)
			}
		case slices.Contains([]string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else"}, child.key):
			walkSchemas(child, enclosing, visit)
		default:
			walkSchemas(child, nil, visit)
		}
	}
}

func checkOpenAPI(c *checker, tool *node) {
	walkSchemas(tool, nil, func(n *node, _ []*node) {
		if version := n.get("openapi"); version != nil && version.kind == 0 {
			c.expect(strings.HasPrefix(fmt.Sprint(version.value), "3."), version, "the OpenAPI version %v is not 3.x", version.value)
		}
	})
}

func checkRequired(c *checker, tool *node) {
	walkSchemas(tool, nil, func(n *node, enclosing []*node) {
		if !n.get("required").isList() {
			return
		}
		related := append(slices.Clip(enclosing), n)
		for i := 0; i < len(related); i++ {
			if parts := related[i].get("allOf"); parts.isList() {
				related = append(related, parts.children...)
			}
		}
		for _, name := range n.get("required").children {
			// References are not followed, so a schema with $ref is assumed to declare the property.
			declared := slices.ContainsFunc(related, func(s *node) bool { return s.get("properties").get(name.text()) != nil || s.get("$ref") != nil })
			c.expect(declared, name, "%q is required, but is not among the properties", name.text())
		}
	})
}

func checkProperties(c *checker, tool *node) {
	walkSchemas(tool, nil, func(n *node, _ []*node) {
		if properties := n.get("properties"); properties.isObject() {
			for _, p := range properties.children {
				c.expect(p.get("description").text() != "" || p.get("$ref") != nil, p, "the property %q has no description", p.key)
			}
		}
	})
}
