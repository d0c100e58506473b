package proc_test

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestBypassProxyKeepsTheUsersOwnHosts(t *testing.T) {
	for env, want := range map[string]string{
		"HTTP_PROXY=http://proxy":                  "127.0.0.1",
		"NO_PROXY=old;NO_PROXY=a, .b;no_proxy=c,a": ".b,127.0.0.1,a,c",
		"no_proxy=*": "*",
		"NO_PROXY=127.0.0.1;no_proxy=127.0.0.1;PATH=": "127.0.0.1",
	} {
		got := proc.BypassProxy(strings.Split(env, ";"), "http://127.0.0.1:4000")
		testkit.Equal(t, strings.Join(got[len(got)-2:], " "), "NO_PROXY="+want+" no_proxy="+want)
	}
}
