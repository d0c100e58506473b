package results_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// goProject shares the tester's build cache and flags, so that the standard library is not compiled again.
func goProject(t *testing.T, files ...string) *project {
	if testing.Short() {
		t.Skip("builds test binaries, which takes seconds")
	}
	p := newProject(t, append(files, "go.mod", "module shop\ngo 1.24\n")...)
	settings := strings.Fields(testkit.Go(t, p.top, "env", "GOROOT", "GOCACHE"))
	p.env = append(p.env, "GOCACHE="+settings[1], "GOFLAGS="+os.Getenv("GOFLAGS")+" -vet=off", "CGO_CFLAGS="+os.Getenv("CGO_CFLAGS"))
	return p.use(filepath.Join(settings[0], "bin", "go"))
}

func goTests(body string) string {
	return `package p
import ("fmt"; "os"; "os/exec"; "testing"; "time")
var _, _, _, _ = fmt.Print, os.Exit, exec.Command, time.Sleep
` + body
}

func TestGoTest(t *testing.T) {
	p := goProject(t,
		"bad/a_test.go", goTests(`
func TestTable(t *testing.T) {
	t.Log("before")
	t.Run("good one", func(t *testing.T) { t.Log("hidden") })
	t.Run("a/b", func(t *testing.T) { t.Run("deep", func(t *testing.T) { t.Error("got 3\nwant 4") }) })
	t.Log("after")
}
func TestPoses(t *testing.T) { fmt.Println("=== RUN   TestFake\n--- PASS: TestFake (0.00s)") }
func TestLater(t *testing.T) { t.Skip("not yet") }`),
		"good/a_test.go", goTests(`func TestGood(t *testing.T) { fmt.Println("chatter") }
func BenchmarkGood(b *testing.B) {}`),
		"broken/a_test.go", "package p\nvar x int = undefinedName\n",
		"none/a.go", "package p\n",
		"Makefile", "test:\n\tgo test ./good\n\tcd good && go test\n")
	good := "passed shop/good | TestGood"
	all := []string{
		"failed shop/bad | TestTable | want 4", "passed shop/bad | TestTable/good_one", "failed shop/bad | TestTable/a/b | want 4",
		"failed shop/bad | TestTable/a/b/deep | got 3", "passed shop/bad | TestPoses", "skipped shop/bad | TestLater", good,
		"failed shop/broken |  | undefinedName",
	}
	p.runUnchanged("go test ./...").want(all...)
	p.runUnchanged("go test -v ./...").want(all...)
	p.use(testkit.Program(t, "make")).runUnchanged("make test").want(good, good)

	o := p.run("go -C good test -json -count 2 . | cat")
	o.want(good, good)
	testkit.Has(t, o.stdout, `"Action":"pass","Package":"shop/good","Test":"TestGood"`)
	o = p.run("go test -bench . -benchtime 1x ./good")
	o.want(good)
	testkit.Has(t, o.stdout, "ns/op")
	testkit.Lacks(t, o.stdout, "=== RUN", "BenchmarkGood\n")
	p.runUnchanged("go list -tags test ./good; go env GOFLAGS; go test -list . ./good; go test -count=x").want()
}

func TestGoTestsThatEndEarlyOrStartOthers(t *testing.T) {
	goProject(t,
		"panics/a_test.go", goTests(`func TestA(t *testing.T) { t.Run("sub", func(*testing.T) { panic("boom") }) }; func TestB(*testing.T) {}`),
		"exits/a_test.go", goTests(`func TestA(*testing.T) { os.Exit(3) }`),
		"quits/a_test.go", goTests(`func TestMain(*testing.M) { os.Exit(0) }; func TestA(*testing.T) {}`),
		"main/a_test.go", goTests(`func TestMain(m *testing.M) { m.Run(); fmt.Println("leak found"); os.Exit(1) }; func TestA(*testing.T) {}`),
		"nests/a_test.go", goTests(`func TestOuter(t *testing.T) {
	cmd := exec.Command("go", "test", "-v", "./testdata")
	cmd.Stdout = os.Stdout
	if err := cmd.Run(); err != nil { t.Fatal(err) }
}`),
		"nests/testdata/a_test.go", goTests(`func TestInner(*testing.T) {}`),
	).run("go test ./...").want(
		"failed shop/panics | TestA | boom", "failed shop/panics | TestA/sub | boom", "failed shop/exits | TestA | never ended",
		"passed shop/main | TestA", "failed shop/main |  | leak found", "passed shop/nests | TestOuter")
}
