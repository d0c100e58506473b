package proc_test

import (
	"os/exec"
	"testing"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAStrictScriptEndsAtItsFirstFailure(t *testing.T) {
	type result struct {
		status int
		output string
	}
	shells := [][]string{{"/bin/sh"}}
	if bash, err := exec.LookPath("bash"); err == nil { // which is sh on macOS and Fedora
		shells = append(shells, []string{bash, "--posix"})
	}
	for script, want := range map[string]result{
		"false\necho on":                      {1, ""},
		"(exit 3); echo on":                   {3, ""},
		"(exit 3) && true # é\n# x\necho on":  {3, ""},
		"false || false && true\necho on":     {1, ""},
		"{ false && true; }\necho on":         {1, ""},
		"! true\necho on":                     {1, ""},
		"! echo a | grep -q a\necho on":       {1, ""},
		"false && cat <<E\nx\nE\necho on":     {1, ""},
		"true && cat <<E\nx\nE\necho on":      {0, "x\non\n"},
		"true && true\n! false\necho on":      {0, "on\n"},
		"false || true\necho on":              {0, "on\n"},
		"false && exit 1\necho on":            {0, "on\n"},
		"false && { echo; exit 1; }; echo on": {0, "on\n"},
		"false && true &\necho on":            {0, "on\n"},
		"set +e\n(exit 3) && true\necho $?":   {0, "3\n"},

		"for i in 1 2; do [ $i = 2 ] && break; echo $i; done; echo on": {0, "1\non\n"},

		"(echo a; exit 3) 2>&1 | tee log":          {3, "a\n"},
		"{ false; echo on; } | /bin/cat":           {1, ""},
		"(exit 3) | tee log |\n tail -1 # x\ntrue": {3, ""},
		"echo a | tee no/log":                      {1, "a\n"},
		"echo a | tee log >/dev/null && cat log":   {0, "a\n"},
		"! false\necho a | tee log | tail -1; :":   {0, "a\n"},
		"sh <<E | tee log\necho a; exit 3\nE\n:":   {3, "a\n"},
		"for i in 1 2; do [ $i = 2 ] | cat; done":  {1, ""},
		"false | tee log || echo caught":           {0, "caught\n"},
		"! false | tee log":                        {1, ""},
		"(echo a; false) | grep a":                 {0, "a\n"},
		"a=$(false | tail -1); echo 'b | tee'":     {0, "b | tee\n"},
		"echo ( | tee":                             {2, ""},
	} {
		for _, shell := range shells {
			command := exec.CommandContext(t.Context(), shell[0], append(shell[1:], proc.StrictShell(script).Args...)...)
			command.Dir = t.TempDir()
			output, _ := command.Output()
			testkit.Equal(t, command.ProcessState != nil, true)
			if got := (result{command.ProcessState.ExitCode(), string(output)}); got != want {
				t.Errorf("%s: %q gave %+v, want %+v", shell[0], script, got, want)
			}
		}
	}
}
