package e2e_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", filepath.Join(testkit.Root(), "examples"))
			env.Setenv("GOGC", os.Getenv("GOGC"))
			env.Setenv("PORT", strconv.Itoa(testkit.FreePort(t)))
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
			env.Defer(func() {
				if err := shutDown(env.WorkDir); err != nil {
					t.Error(err)
				}
			})
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// keep sets a variable to what a pattern's group matches in the last stdout.
			"keep": func(ts *testscript.TestScript, _ bool, args []string) {
				match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
				if match == nil {
					ts.Fatalf("nothing matches %s", args[1])
				}
				ts.Setenv(args[0], match[1])
			},
			// exits runs claude-flow, and checks its exact status.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				err, status := ts.Exec(binary, args[1:]...), 0
				if exit, ok := errors.AsType[*exec.ExitError](err); ok {
					status = exit.ExitCode()
				}
				if strconv.Itoa(status) != args[0] {
					ts.Fatalf("the status is %d (%v)", status, err)
				}
			},
		},
	})
}
