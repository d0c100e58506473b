package proc_test

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/proc"
)

// randomScript fills each % of a form with a script of less depth.
func randomScript(random *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	if depth == 0 {
		script := pick("echo a", "(echo a; exit 3)", "true", "false")
		for range random.IntN(3) {
			script += pick("|", " | ", " |\n") + pick("grep a", "grep -q a", "grep -v a", "sort", "head -1", "sed 1q", "while read -r l; do [ $l = b ]; echo on; done")
		}
		return script
	}
	parts := strings.Split(pick(
		"%", "%; %", "% && %", "% || %", "( % )", "{ %; }", "! { %; }", "% && exit 4", "% || exit 4", "% || exit 0", "% || exit", "% || { %; exit; }", "% || ( %; exit 4 )",
		"% && r=4; exit ${r:-0}", "% && exit 0", "% || { s=$?; echo on; exit $s; }", "% || false", "( % ) | sort", "echo a | { %; }",
		"if %; then exit 4; fi", "if %; then %; else %; fi", "for i in 1; do %; done", "case a in a) %;; esac",
	), "%")
	script := parts[0]
	for _, part := range parts[1:] {
		script += randomScript(random, random.IntN(depth)) + part
	}
	return script
}

func TestAScriptThatFailsAlsoFailsWhenStrict(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		script := randomScript(random, 3)
		plain, plainErr := exec.CommandContext(t.Context(), "/bin/sh", "-ec", script).Output()
		var complaints strings.Builder
		command := exec.CommandContext(t.Context(), "/bin/sh", proc.StrictShell(script).Args...)
		command.Stderr = &complaints
		strict, strictErr := command.Output()
		if strings.Contains(strings.ToLower(complaints.String()), "syntax error") {
			t.Errorf("%q was rewritten wrongly: %s", script, &complaints)
		}
		if strictErr == nil && (plainErr != nil || string(strict) != string(plain)) {
			t.Errorf("%q passed with %q, but sh -e gives %q and %v", script, strict, plain, plainErr)
		}
	}
}
