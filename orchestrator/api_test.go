package orchestrator_test

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

const module = "github.com/claudeflow/claude-flow/"

// publicPackages are the only ones whose API later releases keep.
var publicPackages = []string{"agents", "mcp", "memory", "orchestrator", "tasks", "workflows"}

var update = flag.Bool("update", false, "rewrite testdata/api.txt")

// listed returns, for each package that go list names, what a template prints.
func listed(t *testing.T, template string, args ...string) map[string]string {
	t.Helper()
	found := map[string]string{}
	for line := range strings.Lines(testkit.Go(t, testkit.Root(), slices.Concat([]string{"list", "-f", "{{.ImportPath}} " + template}, args)...)) {
		path, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		found[path] = value
	}
	return found
}

// A line of api.txt is a promise: once released it may be added to, but never changed or removed.
func TestTheExportedAPIIsTheRecordedOne(t *testing.T) {
	t.Parallel()
	var public []string
	for _, folder := range publicPackages {
		public = append(public, module+folder)
	}
	compiled := listed(t, "{{.Export}}", append([]string{"-export", "-deps"}, public...)...)
	reader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	var lines []string
	for _, path := range public {
		pkg, err := reader.Import(path)
		testkit.OK(t, err)
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				lines = append(lines, describe(pkg.Name()+"."+name, pkg.Scope().Lookup(name))...)
			}
		}
	}
	slices.Sort(lines)
	api, golden := strings.Join(lines, "\n")+"\n", filepath.Join("testdata", "api.txt")
	testkit.Lacks(t, api, module, "go-sdk", "zap") // nothing of a package that is not promised
	if *update {
		testkit.Write(t, ".", golden, api)
	}
	recorded, err := os.ReadFile(golden)
	testkit.OK(t, err)
	if api != string(recorded) {
		t.Error("the API is not that of testdata/api.txt; run `go test ./orchestrator -run ExportedAPI -update`, and check that lines were only added")
	}
}

// describe returns a line for an exported name, and one for each of its fields and methods.
func describe(name string, object types.Object) []string {
	show := func(t types.Type) string {
		return types.TypeString(t, func(p *types.Package) string {
			if folder := strings.TrimPrefix(p.Path(), module); slices.Contains(publicPackages, folder) {
				return folder
			}
			return p.Path()
		})
	}
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprint(name, " const ", show(object.Type()), " = ", object.Val())}
	case *types.Func, *types.Var:
		return []string{name + " " + show(object.Type())}
	}
	lines := []string{name + " type " + show(object.Type().Underlying())}
	if record, ok := object.Type().Underlying().(*types.Struct); ok {
		lines = []string{name + " type struct"}
		for i := range record.NumFields() {
			if field := record.Field(i); field.Exported() {
				key, _, _ := strings.Cut(reflect.StructTag(record.Tag(i)).Get("json"), ",")
				lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s.%s %s json:%s", name, field.Name(), show(field.Type()), key), " json:"))
			}
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, name+"."+method.Obj().Name()+" "+show(method.Type()))
		}
	}
	return lines
}

func TestAProgramOutsideTheModuleEmbedsTheDaemon(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program")
	}
	t.Parallel()
	dir := t.TempDir()
	for _, file := range []string{"go.mod", "go.sum", "examples/embed/main.go"} { // our requirements, so that nothing is fetched
		content, err := os.ReadFile(filepath.Join(testkit.Root(), file))
		testkit.OK(t, err)
		testkit.Write(t, dir, filepath.Base(file), string(content))
	}
	ours := strings.TrimSuffix(module, "/")
	testkit.Go(t, dir, "mod", "edit", "-module", "example.com/outside", "-require", ours+"@v0.0.0", "-replace", ours+"="+testkit.Root())
	testkit.Go(t, dir, "build", "-buildvcs=false", "-o", "outside")
	run := func(args ...string) (string, error) {
		c := exec.CommandContext(t.Context(), "./outside", args...)
		c.Dir = dir
		out, err := c.CombinedOutput()
		return string(out), err
	}
	printed, err := run("three", "small", "words")
	testkit.OK(t, err)
	testkit.Equal(t, printed, "3 words\n")
	printed, err = run()
	testkit.Fails(t, err, "exit status 1")
	testkit.Has(t, printed, "the text has no words")
}
