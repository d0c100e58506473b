package proc

import (
	"net/url"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// BypassProxy returns env with a URL's host among those that are reached with no proxy.
// It does so even if env names no proxy, since a program's own settings may.
func BypassProxy(env []string, rawURL string) []string {
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Hostname() == "" {
		return env
	}
	var hosts []string
	for _, name := range []string{"NO_PROXY", "no_proxy"} { // programs differ in which they read first
		hosts = append(hosts, strings.FieldsFunc(text.Getenv(env, name), func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	list := "*" // which many programs honour only by itself
	if !slices.Contains(hosts, "*") {
		list = strings.Join(slices.Compact(slices.Sorted(slices.Values(append(hosts, parsed.Hostname())))), ",")
	}
	return append(slices.Clip(env), "NO_PROXY="+list, "no_proxy="+list)
}
