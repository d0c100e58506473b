package proc

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/claudeflow/claude-flow/internal/secret"
)

// FilterEnv returns environ without our own variables, those that look secret
// and those that hold one of secrets, except where a pattern in pass names them.
func FilterEnv(environ, pass, secrets []string) []string {
	pass = append(slices.Clip(pass), "CLAUDE_FLOW_OWNER_*")
	return slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		if NameMatches(name, pass) {
			return false
		}
		return secret.IsWithheldName(name) || strings.HasPrefix(name, "CLAUDE_FLOW_") || slices.Contains(secrets, value)
	})
}

// networkVariables may hold a login, and are still given to agents: without them nothing is reached, or packages come from a public index instead.
const networkVariables = "*PROXY *INDEX *INDEX_URL *REGISTRY *MIRROR"

// HiddenFromAgents returns the variables of environ that FilterEnv leaves to the user's commands and checks, and that hold a secret, such as DB_PASS.
func HiddenFromAgents(environ, pass []string) []string {
	return slices.DeleteFunc(FilterEnv(environ, nil, nil), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		isSecret := secret.IsSecretName(name) || len(secret.FromEnv([]string{variable})) > 0
		return !isSecret || NameMatches(name, pass) || NameMatches(strings.ToUpper(name), strings.Fields(networkVariables))
	})
}

// NameMatches reports whether a variable's name matches any of the patterns, in which * stands for any text.
func NameMatches(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// AppendEnv returns env followed by the variables of each map. Where a name repeats, the last value counts.
func AppendEnv(env []string, variables ...map[string]string) []string {
	env = slices.Clip(env)
	for _, m := range variables {
		for _, name := range slices.Sorted(maps.Keys(m)) {
			env = append(env, name+"="+m[name])
		}
	}
	return env
}

// EnvProblems says which of a caller's variables no process could be given.
func EnvProblems(field string, variables map[string]string) (problems []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(variables[name], "\x00") {
			problems = append(problems, field+" cannot hold "+strconv.Quote(name)+": a name has no = and nothing has a NUL character")
		}
	}
	return problems
}
