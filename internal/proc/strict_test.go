package proc_test

import (
	"os"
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
	programs := t.TempDir() // for dash, time is a program, which not every machine has
	testkit.OK(t, os.Chmod(testkit.Write(t, programs, "time", "#!/bin/sh\nshift; exec \"$@\"\n"), 0o755))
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
		"a=$(false | tail -1); echo 'b | tee'":     {0, "b | tee\n"},
		"echo ( | tee":                             {2, ""},
		"(exit 141) | tee log":                     {141, ""},

		"(echo a; exit 3) | grep a":                                  {3, "a\n"},
		"(echo a; exit 3) 2>&1 | grep -v quiet | sort":               {3, "a\n"},
		"(exit 3) | sed s/a/b/ > report; echo on":                    {3, ""},
		"(exit 3) | while read l; do echo $l; done":                  {3, ""},
		"true && (exit 3) | sort && echo on":                         {3, ""},
		"(cd . && (exit 3) | sort && echo on)":                       {3, ""},
		"false || (exit 3) | sort":                                   {3, ""},
		"(exit 3) | sort || { echo no; exit 4; }":                    {4, "no\n"},
		"for i in 1 2; do [ $i = 2 ] | sort; done":                   {1, ""},
		"if false; then :; else (exit 3) | sort; fi":                 {3, ""},
		"true && false\n(exit 3) | sort":                             {1, ""},
		"(seq 100000; exit 3) | head -1":                             {3, "1\n"},
		"sh <<E | head -1\necho a; echo b; exit 3\nE\n:":             {3, "a\n"},
		"(echo a; exit 3)|tee log|tail -1":                           {3, "a\n"},
		"(echo a; exit 3) 2>&1|sort|head -1|sort":                    {3, "a\n"},
		"time -p sh -c 'echo a; exit 3' | tee log":                   {3, "a\n"},
		"time -p sh -c 'echo a; exit 3' | sort":                      {3, "a\n"},
		"mkfifo f; echo | sh -c 'cat f >/dev/null 2>&1 &'; echo > f": {0, ""},
		"(seq 100000; exit 3) | grep -m1 1":                          {3, "1\n"},
		"(seq 100000; exit 3) | sed 1q":                              {3, "1\n"},
		"seq 2 | while read i; do [ $i = 2 ]; done":                  {1, ""},
		"echo a | grep b && echo on":                                 {1, ""},
		"echo a | grep b | xargs -r false":                           {0, ""},
		"grep b /dev/null|grep c|sort":                               {0, ""},
		"(exit 1) | grep b | sort":                                   {1, ""},
		"grep b no/file | sort":                                      {1, ""},
		"echo a | grep b | tee log":                                  {1, ""},
		"echo a | grep -q b | sort":                                  {1, ""},
		"(exit 3) | (! grep -q FAIL)":                                {3, ""},
		"(exit 3) | if grep -q FAIL; then exit 1; fi":                {3, ""},
		"(exit 3) | { grep -q FAIL && exit 1; :; }":                  {3, ""},
		"(exit 3) | xargs -r grep -q x":                              {3, ""},
		"echo ok | grep -v ok | tail -50":                            {0, ""},
		"(echo ok; exit 3) | grep -v ok | tail -50":                  {3, ""},
		"grep b /dev/null | tee log":                                 {1, ""},
		"echo /dev/null | xargs -n 1 grep b | (! grep .)":            {0, ""},
		"git grep --no-index b | sort":                               {0, ""},
		"echo a | xargs false grep | sort":                           {123, ""},
		"(exit 3) | sort || exit $?":                                 {3, ""},
		"(exit 3) | sort || (echo no; exit 4)":                       {4, "no\n"},
		"set -o errexit +x; set +o nounset; (exit 3) | sort":         {3, ""},
		"(exit 3) | sort # no set +e":                                {3, ""},
		"readonly s=1; echo a | grep b":                              {1, ""},
		"for i in 1; do echo a | { sort; } done":                     {0, "a\n"},
		"echo | sh -c 'echo $$ > pid' & wait; [ $(cat pid) = $! ]":   {0, ""},
		"seq 100000 | head -1 # x":                                   {0, "1\n"},
		"yes | head -1; yes | sed 1q":                                {0, "y\ny\n"},
		"echo a | (exit 141)":                                        {141, ""},
		"echo b | sort | sh -c 'cat; cat'":                           {0, "b\n"},
		"(exit 3) | sort || true":                                    {0, ""},
		"{ (exit 3) || true; } | sort":                               {0, ""},

		"echo a | while read i; do (exit 3) | sort; done":          {3, ""},
		"if :; then (exit 3) | sort && echo on; fi":                {3, ""},
		"case a in a) (exit 3) | sort && echo on; esac":            {3, ""},
		"for i in 1 2; do (: && (exit 3) | sort && echo on); done": {3, ""},
		"((exit 3) | sort && echo on) 2>&1 | tee log":              {3, ""},
		"(exit 3) | sort || (echo no && exit 4)":                   {4, "no\n"},
		"(exit 3) | sort || { echo no; false; }":                   {1, "no\n"},
		"(exit 3) | sort && exit 0 || exit 4":                      {4, ""},
		"(exit 3) | sort && { echo yes; exit 0; }; exit 4":         {4, ""},
		`(exit 3) | sort || exit "$?"`:                             {3, ""},
		`(exit 3) | sort || { s=$?; echo no; exit "$s"; }`:         {3, "no\n"},

		// These look for a text, so a command that fails must not hide that it printed that.
		"(echo usage; false) | grep -q usage":                           {0, ""},
		"(echo usage; false) | sort | grep -iq USAGE":                   {0, ""},
		"(echo usage; false) | grep -qm1 usage":                         {0, ""},
		"(echo a; false) | grep a || { echo none; exit; }; exit 4":      {4, "a\n"},
		"r=0; (echo a; false) | grep a || exit $r; exit 4":              {4, "a\n"},
		"(echo usage; false) | egrep --quiet usage":                     {0, ""},
		"(echo usage; false) | env LC_ALL=C grep -q usage":              {0, ""},
		"(echo usage; false) | { grep -q usage && echo on; }":           {0, "on\n"},
		"if :; then (echo a; false) | grep a && r=4; fi; exit $r":       {4, "a\n"},
		"r=0; (echo a; false) | grep a || { s=$?; exit $r; }; exit 4":   {4, "a\n"},
		"! (echo bad; false) | grep bad":                                {1, "bad\n"},
		"(echo bad; false) | grep bad && exit 4; :":                     {4, "bad\n"},
		"(echo bad; false) | grep bad || exit 0; exit 4":                {4, "bad\n"},
		"if (echo bad; false) | grep bad; then exit 4; fi":              {4, "bad\n"},
		"f() { (echo bad; false) | grep bad; }; ! f":                    {1, "bad\n"},
		"for i in 1; do (echo a; false) | grep a && r=4; done; exit $r": {4, "a\n"},
		"set +e; (echo bad; false) | grep bad; [ $? = 1 ]":              {1, "bad\n"},
		"set +o errexit; (echo a; false) | grep a && r=4; exit ${r:-0}": {4, "a\n"},
	} {
		for _, shell := range shells {
			command := exec.CommandContext(t.Context(), shell[0], append(shell[1:], proc.StrictShell(script).Args...)...)
			command.Dir = t.TempDir()
			command.Env = []string{"PATH=" + os.Getenv("PATH") + ":" + programs}
			output, _ := command.Output()
			testkit.Equal(t, command.ProcessState != nil, true)
			if got := (result{command.ProcessState.ExitCode(), string(output)}); got != want {
				t.Errorf("%s: %q gave %+v, want %+v", shell[0], script, got, want)
			}
		}
	}
}
