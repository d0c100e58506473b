// Package custom makes tools of the scripts that a project describes in custom-tools.json and custom-tools.md.
//
// The Markdown is turned into what the JSON would hold, so decode checks both. A handler is a built-in function
// such as math::sum, or a program that gets the arguments as JSON on stdin. Start at Tool, and then Runner.
package custom

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/gateway/confine"
)

// Server is the server id of every custom tool, as in custom:sum.
const Server = "custom"

// Tool is a custom tool as its file describes it.
type Tool struct {
	ID          string           `json:"id" min:"1" max:"64"`
	Name        string           `json:"name,omitempty"`
	Description string           `json:"description,omitempty"`
	Category    string           `json:"category,omitempty"`
	Parameters  []parameter      `json:"parameters,omitempty"`
	ReturnType  string           `json:"return_type,omitempty" enum:"string,number,boolean,object,array"`
	Handler     string           `json:"handler,omitempty"`
	Sandbox     sandbox.Settings `json:"sandbox,omitzero"`
}

func (t Tool) entry() confine.Entry {
	return confine.Entry{Kind: "tool", ID: t.ID, Exceptions: t.Sandbox}
}

// merge returns the tools of several files. If two have the same id, the first is used.
func merge(files [][]Tool) (tools []Tool) {
	seen := map[string]bool{}
	for _, t := range slices.Concat(files...) {
		if !seen[t.ID] {
			seen[t.ID] = true
			tools = append(tools, t)
		}
	}
	return tools
}

// Entries returns what the tools of several files say about their sandboxes.
func Entries(files ...[]Tool) (entries []confine.Entry) {
	for _, t := range merge(files) {
		entries = append(entries, t.entry())
	}
	return entries
}

type parameter struct {
	Name        string `json:"name" min:"1" max:"64"`
	Type        string `json:"type" enum:"string,number,boolean,object,array"`
	Description string `json:"description,omitempty"`
	Required    bool   `json:"required,omitempty"`
	Default     any    `json:"default,omitempty"`
}

type file struct {
	Tools []Tool `json:"tools" max:"1000"`
}

var (
	fileSchema = sync.OnceValue(func() *schema.Schema { return schema.Must(schema.Input[file]()) })
	validName  = text.LazyRegexp(`^[A-Za-z0-9_][\w.-]*$`)
)

// LoadJSON reads custom-tools.json.
func LoadJSON(path string) ([]Tool, []string, error) {
	read, err := document.Read(path)
	if read == nil || err != nil {
		return nil, nil, err
	}
	return decode(&document.Diagnostics{Path: path}, read)
}

func decode(remarks *document.Diagnostics, read any) ([]Tool, []string, error) {
	var f file
	remarks.StrictUnder = "sandbox"
	remarks.Decode(fileSchema(), read, &f, false)
	for i := range f.Tools {
		t, at := &f.Tools[i], fmt.Sprintf("tools[%d]", i)
		t.ID, t.Handler = strings.TrimSpace(t.ID), strings.TrimSpace(t.Handler)
		switch {
		case t.ID == "":
		case !validName().MatchString(t.ID):
			remarks.Problem(at+".id", "the id %q may hold only letters, digits and _.-", t.ID)
		case slices.ContainsFunc(f.Tools[:i], func(other Tool) bool { return other.ID == t.ID }):
			remarks.Problem(at+".id", "two tools have the id %q; rename one", t.ID)
		case functionPattern().MatchString(t.Handler) && functions[strings.ToLower(t.Handler)] == nil:
			remarks.Warn(at+".handler", "%v", unknownFunction(t.Handler))
		}
		for _, problem := range t.Sandbox.Problems("sandbox") {
			remarks.Problem(at+".sandbox", "%s", problem)
		}
		for j := range t.Parameters {
			p, at := &t.Parameters[j], fmt.Sprintf("%s.parameters[%d]", at, j)
			p.Name = strings.TrimSpace(p.Name)
			duplicate := slices.ContainsFunc(t.Parameters[:j], func(other parameter) bool { return other.Name == p.Name })
			if duplicate || p.Name != "" && !validName().MatchString(p.Name) {
				remarks.Problem(at, "the parameter %q of %s needs a name of its own, made of letters, digits and _.-", p.Name, t.ID)
			}
			if s, isText := p.Default.(string); isText && p.Type != "string" && json.Valid([]byte(s)) {
				p.Default, _ = schema.Parse([]byte(s))
			}
			p.Default = schema.Coerce(&schema.Schema{Type: p.Type}, p.Default)
			if p.Default != nil && len(schema.Check(&schema.Schema{Type: p.Type}, p.Default).Problems) > 0 {
				remarks.Problem(at+".default", "the default of %s in %s must be of the type %s", p.Name, t.ID, p.Type)
			}
		}
	}
	return f.Tools, remarks.Warnings, remarks.Err()
}

func (t Tool) inputSchema() *schema.Schema {
	s := schema.Must(schema.Input[struct{}]())
	s.Properties = map[string]*schema.Schema{}
	for _, p := range t.Parameters {
		property := &schema.Schema{Type: p.Type, Description: p.Description}
		if p.Default != nil {
			property.Default = jsonrpc.Raw(p.Default)
		} else if p.Required {
			s.Required = append(s.Required, p.Name)
		}
		s.Properties[p.Name] = property
		s.PropertyOrder = append(s.PropertyOrder, p.Name)
	}
	return s
}

func (t Tool) outputSchema() *schema.Schema {
	return &schema.Schema{Type: "object", Required: []string{"result"}, Properties: map[string]*schema.Schema{"result": {Type: t.ReturnType, Description: "What it returned"}}}
}
