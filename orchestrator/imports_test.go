package orchestrator_test

import (
	"slices"
	"strings"
	"testing"
)

// A layer is a set of packages. "x/*" matches the packages below x, and not x itself.
type layer struct {
	packages []string
	// reason says why the layer may not import those above it.
	reason string
}

// layers are listed from the top down. A package may import its own layer and those below it.
var layers = []layer{
	{[]string{"cmd/*", "examples/*", "scripts/*", "deploy", "e2e"}, ""},
	{[]string{"orchestrator", "orchestrator/daemon"}, "a program that embeds the daemon must not link the command line"},
	{[]string{"mcp/*"}, "tools and transports are handed their parts, and only package daemon wires those"},
	{[]string{"orchestrator/*"}, "the engine works the same whichever tool or transport asked"},
	{[]string{"workflows/*", "memory/*", "agents/*"}, "a transaction that spans tasks, agents and runs belongs in orchestrator/lifecycle"},
	{[]string{"tasks/*"}, "a task is stored, attempted and checked without knowing who asked for it or runs it"},
	{[]string{"internal/*", "tasks", "agents", "memory", "workflows", "mcp"}, "every package may import the records, the client and internal/"},
}

// A ban keeps a dependency, direct or not, out of some packages.
type ban struct {
	packages   []string
	dependency string
	reason     string
}

var bans = []ban{
	{[]string{"cmd/claude-flow", "orchestrator"}, "go.temporal.io/sdk/client", "Temporal's SDK adds 13 MiB to an idle daemon, so only claude-flow-fleet links it"},
	{[]string{"cmd/claude-flow", "orchestrator"}, "google.golang.org/grpc", "gRPC, which OpenTelemetry's exporters link, adds over 2 MiB to an idle daemon"},
	{[]string{"cmd/*", "orchestrator"}, "internal/testkit", "the product must not link test helpers"},
	{[]string{"tasks", "agents", "memory", "workflows", "mcp"}, "internal/store", "a client program must build without cgo or a database driver"},
	{[]string{"tasks/attempt", "tasks/verify"}, "tasks/taskdb", "attempts also run on workers, which have no store: they reach the daemon through attempt.Host"},
}

func matches(patterns []string, pkg string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, below := strings.CutSuffix(pattern, "*")
		return pkg == pattern || below && strings.HasPrefix(pkg, prefix)
	})
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(l layer) bool { return matches(l.packages, pkg) })
}

func TestImportsGoDownward(t *testing.T) {
	t.Parallel()
	for path, imports := range listed(t, `{{join .Imports " "}}`, "./...") {
		pkg := strings.TrimPrefix(path, module)
		own := layerOf(pkg)
		if own < 0 {
			t.Errorf("%s is in no layer", pkg)
			continue
		}
		for imported := range strings.FieldsSeq(imports) {
			if other, ours := strings.CutPrefix(imported, module); ours && layerOf(other) < own {
				t.Errorf("%s may not import %s: %s", pkg, other, layers[own].reason)
			}
		}
	}
}

func TestBannedDependenciesStayOut(t *testing.T) {
	t.Parallel()
	for path, line := range listed(t, `{{join .Deps " "}}`, "./...") {
		pkg, dependencies := strings.TrimPrefix(path, module), strings.Fields(strings.ReplaceAll(line, module, ""))
		for _, b := range bans {
			if matches(b.packages, pkg) && slices.Contains(dependencies, b.dependency) {
				t.Errorf("%s may not depend on %s: %s", pkg, b.dependency, b.reason)
			}
		}
	}
}
