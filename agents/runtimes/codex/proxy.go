package codex

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/text"
)

// bypassProxy returns the variables with which Codex reaches the daemon with no proxy, since one would see the token.
// The .env file in Codex's home overrides them, and so could take the daemon's host out of NO_PROXY.
// In a sandbox that file is a copy, and the host is added to it. Without one it is the user's own, and they must add it.
func bypassProxy(ctx context.Context, daemon string, env []string) ([]string, error) {
	address, err := url.Parse(daemon)
	if err != nil {
		return nil, fmt.Errorf("cannot read the daemon's address: %w", err)
	}
	host, home := address.Hostname(), codexHome(env)
	if list := text.Getenv(env, "NO_PROXY"); !covers(list, host) {
		env = append(slices.Clip(env), "NO_PROXY="+list+","+host)
	}
	content, _ := driver.ReadHead(driver.StateFolder(ctx, home), ".env", maxSettingsFile) // what cannot be read, Codex does not load
	loaded := proc.AppendEnv(env, parseDotenv(string(content), env))
	list := text.Getenv(loaded, "NO_PROXY")
	switch {
	case covers(list, host) || !hasProxy(loaded, address.Scheme):
		return env, nil
	case sandbox.From(ctx) == nil:
		return nil, fmt.Errorf("a proxy would get the task's token from Codex; add %s to NO_PROXY in %s", host, filepath.Join(home, ".env"))
	}
	if err := replaceDotenv(home, fmt.Appendf(content, "\nNO_PROXY='%s,%s'\n", list, host)); err != nil {
		return nil, fmt.Errorf("cannot add the daemon to NO_PROXY for Codex: %w", err)
	}
	return env, nil
}

func replaceDotenv(home string, content []byte) error {
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.WriteFile(".env", content, 0o600)
}

// parseDotenv returns the variables of a .env file. Like Codex, it skips a line that is wrong, and expands other variables.
func parseDotenv(content string, env []string) map[string]string {
	variables := map[string]string{}
	for line := range strings.Lines(content) {
		line = os.Expand(line, func(name string) string { return cmp.Or(variables[name], text.Getenv(env, name)) })
		parsed, _ := godotenv.Unmarshal(line)
		maps.Copy(variables, parsed)
	}
	return variables
}

func hasProxy(env []string, scheme string) bool {
	names := []string{scheme + "_proxy", strings.ToUpper(scheme) + "_PROXY", "all_proxy", "ALL_PROXY"}
	return slices.ContainsFunc(names, func(name string) bool { return text.Getenv(env, name) != "" })
}

// covers reports whether Codex takes a NO_PROXY list to include a host. For Codex, * stands for every name but for no IP address.
func covers(list, host string) bool {
	ip, _ := netip.ParseAddr(host)
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		network, _ := netip.ParsePrefix(entry)
		coversName := entry == "*" || strings.HasSuffix("."+host, "."+strings.TrimPrefix(entry, "."))
		if entry == host || network.Contains(ip) || !ip.IsValid() && coversName {
			return true
		}
	}
	return false
}
