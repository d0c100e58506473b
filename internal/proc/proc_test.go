package proc_test

import (
	"context"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func shell(t *testing.T, line string) (context.Context, proc.Command) {
	t.Helper()
	c, err := proc.Allowlist(nil).Line(line)
	testkit.OK(t, err)
	c.Dir, c.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH")}
	return proc.NewOwner(c.Dir).Context(t.Context()), c
}

func TestStatusAndStreams(t *testing.T) {
	ctx, c := shell(t, `cat; echo "$A" >&2; exit 3`)
	c.Stdin, c.Env = "in", append(c.Env, "A=1", "A=2")
	result, err := proc.Capture(ctx, c, 100, io.Discard)
	testkit.OK(t, err)
	result.Duration = 0
	testkit.Equal(t, result, proc.Result{Stdout: "in", Stderr: "2\n", StatusCode: 3})

	ctx, c = shell(t, `seq 100000; kill -9 $$`)
	c.Stdin = strings.Repeat("never read", 100_000)
	result, err = proc.Capture(ctx, c, 100, io.Discard)
	testkit.OK(t, err)
	testkit.Equal(t, result.StatusCode, 137)
	testkit.Equal(t, result.Truncated, true)
	testkit.Has(t, result.Stdout, "1\n2\n", "bytes left out", "100000\n")
}

func TestNothingOutlivesItsCommand(t *testing.T) {
	testkit.NeedLinux(t)
	for name, line := range map[string]string{
		"cancelled":       testkit.HardToKill,
		"ignores SIGTERM": "trap '' TERM\n" + testkit.HardToKill,
		"exits by itself": strings.TrimSuffix(testkit.HardToKill, "wait") + "until [ -e seen ]; do sleep 0.01; done",
	} {
		t.Run(name, func(t *testing.T) {
			if name == "ignores SIGTERM" && testing.Short() {
				t.Skip("waits three seconds for SIGKILL")
			}
			t.Parallel()
			ctx, c := shell(t, line)
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			done := make(chan error)
			go func() {
				_, err := proc.Run(ctx, c)
				done <- err
			}()
			pids := testkit.AwaitPids(t, c.Dir)
			testkit.Write(t, c.Dir, "seen", "")
			if name != "exits by itself" {
				cancel()
			}
			testkit.OK(t, <-done)
			testkit.AllGone(t, pids)
		})
	}
}

func TestAProcessThatForksAsItIsLookedForIsFound(t *testing.T) {
	testkit.NeedLinux(t)
	for range 100 {
		ctx, c := shell(t, `setsid sh -c 'sleep 600 & echo $!' &`)
		result, err := proc.Capture(ctx, c, 100, io.Discard)
		testkit.OK(t, err)
		if pid, err := strconv.Atoi(strings.TrimSpace(result.Stdout)); err == nil {
			testkit.AllGone(t, []int{pid})
		}
	}
}

func TestAnotherOwnersProcessesAreLeftAlone(t *testing.T) {
	testkit.NeedLinux(t)
	ctx, c := shell(t, testkit.HardToKill)
	done := make(chan int)
	go func() {
		status, _ := proc.Run(ctx, c)
		done <- status
	}()
	pids := testkit.AwaitPids(t, c.Dir)
	proc.NewOwner(c.Dir + "2").End()
	testkit.Equal(t, testkit.AwaitPids(t, c.Dir), pids)
	proc.NewOwner(c.Dir).End() // as a restarted daemon would, knowing only the name
	testkit.AllGone(t, pids)
	<-done
}

func TestSecretsAreNotInherited(t *testing.T) {
	got := proc.FilterEnv([]string{
		"PATH=/bin", "GITHUB_TOKEN=a", "db_password=b", "OPENAI_API_KEY=c", "NPM_TOKEN=d", "INNOCENT=ours", "CLAUDE_FLOW_MCP_PORT=1", "KEYBOARD=us",
	}, []string{"NPM_*"}, []string{"ours"})
	testkit.Equal(t, got, []string{"PATH=/bin", "NPM_TOKEN=d", "KEYBOARD=us"})
}

func TestAllowlist(t *testing.T) {
	allowed := proc.Allowlist{"echo"}
	c, err := allowed.Line(`echo "a b" 'c;$d' \| *`)
	testkit.OK(t, err)
	testkit.Equal(t, c, proc.Command{Path: "echo", Args: []string{"a b", "c;$d", "|", "*"}})
	for _, line := range []string{"rm x", "/bin/echo", "./echo", "echo a; rm x", "echo a&&b", `echo "$(id)"`, "echo `id`", "echo > x", "echo a\nrm x", "echo 'a", "A=1 echo"} {
		_, err := allowed.Line(line)
		testkit.Equal(t, fault.Is(err, fault.Forbidden), true)
	}
	_, err = proc.Allowlist{}.Line("echo")
	testkit.Fails(t, err, "allowedCommands")
}
