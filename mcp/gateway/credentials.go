package gateway

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/text"
)

// A server may quote its variables or its request's headers in an answer, and so hand an agent the key that the gateway holds for it.
// Only those keys are masked there. Package secret would also mask what only looks like one, in a file that the agent then writes back.

// minCredential is the length of the shortest value that is masked. A shorter one could match the protocol's own words.
const minCredential = 12

var (
	// namedArgument matches --name=value, NAME=value and "Name: value".
	namedArgument = text.LazyRegexp(`^([\w-]+)(?:=|: ?)([^/].*)$`)
	afterScheme   = text.LazyRegexp(`(?i)\b(?:bearer|basic|token) ([\w.~+/=-]+)`)
)

// findCredentials returns the keys and passwords that an expanded entry gives its server. variables are those that it used, as NAME=value.
func (s serverConfig) findCredentials(variables []string) []string {
	add := func(name, value string) {
		if match := afterScheme().FindStringSubmatch(value); match != nil {
			name, value = "TOKEN", match[1]
		} else if strings.EqualFold(name, "Authorization") {
			name = "TOKEN"
		}
		variables = append(variables, name+"="+value)
	}
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for name, value := range values {
			add(name, value)
		}
	}
	if address, err := url.Parse(s.URL); err == nil {
		for name, values := range address.Query() {
			add("_"+name, values[0])
		}
	}
	flag := ""
	for _, arg := range append([]string{s.URL}, s.Args...) { // any may be a URL with a password
		named := namedArgument().FindStringSubmatch(arg)
		if named != nil {
			add(named[1], named[2])
		}
		if !strings.HasPrefix(arg, "-") {
			add(flag, arg)
		}
		if flag = ""; strings.HasPrefix(arg, "--") && named == nil {
			flag = arg
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(secret.FromEnv(variables), isPlainWord))))
}

// isPlainWord reports whether a password could as well be a name, such as its database's, which answers are full of.
func isPlainWord(value string) bool {
	return !strings.ContainsAny(value, "0123456789") && !secret.LooksRandom(value)
}

// maskCredentials masks some values in the JSON strings of a line, however those are escaped.
func maskCredentials(line []byte, credentials []string) []byte {
	var pairs []string
	for _, value := range slices.SortedFunc(slices.Values(credentials), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) { // one may begin with another
		if len(value) >= minCredential {
			pairs = append(pairs, value, secret.Placeholder)
		}
	}
	if pairs == nil {
		return line
	}
	return replaceInStrings(line, strings.NewReplacer(pairs...))
}

// replaceInStrings also looks at the strings within a string, since a result's text is often JSON itself.
func replaceInStrings(data []byte, replacer *strings.Replacer) []byte {
	return secret.MaskStrings(data, func(value string) string {
		if value = replacer.Replace(value); strings.Contains(value, `\`) {
			return string(replaceInStrings([]byte(value), replacer))
		}
		return value
	})
}
