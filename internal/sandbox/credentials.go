package sandbox

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/claudeflow/claude-flow/internal/text"
)

// This file takes the credentials out of tools' settings. Each filter drops comments, and what it cannot read.
// It also reports whether the original is clean, which means that nothing in it, comments included, looks like a credential.

var (
	credentialWord = text.LazyRegexp(`(?i)token|passw|passphrase|secret|credential|auth([^o]|oriz|$)|bearer|cookie|header|api.?key|private.?key|` +
		`(^|[^a-z])(key|keyfile|certfile|client.cert|otp|pass|pwd|pat|login|username)($|[^a-z])`)
	urlPattern  = text.LazyRegexp(`(?i)\b([a-z][a-z0-9+.-]*://)([^\s"'<>,|]*@)?([^\s"'<>,|?]*)(\?[^\s"'<>,|]*)?`)
	bareLogin   = text.LazyRegexp(`[^\s:/@]+:[^\s/@]+@`)
	sshAddress  = text.LazyRegexp(`^ssh://[\w.-]{1,15}@[\w.:/~-]*$`)
	longWord    = text.LazyRegexp(`[A-Za-z0-9_-]{16,}`)
	mixedLetter = text.LazyRegexp(`[0-9][A-Za-z]+[0-9]|[a-z][A-Z]+[a-z]{1,2}[A-Z]`)
	// A reference gives nothing away: the sandbox has the variable only if the user passes it on.
	reference = text.LazyRegexp(`^"?\$\{[A-Za-z_][A-Za-z0-9_]*\??\}"?$`)
)

// withoutLogins removes the user, password and query of each URL in a value.
func withoutLogins(value string) string {
	if sshAddress().MatchString(value) { // its user is no credential, and git's rewrites match by it
		return value
	}
	return bareLogin().ReplaceAllString(urlPattern().ReplaceAllString(value, "$1$3"), "")
}

// hasRandomWord reports whether a text has a word that may be a token. Some registries take one in the URL's path.
func hasRandomWord(text string) bool {
	return slices.ContainsFunc(longWord().FindAllString(text, -1), mixedLetter().MatchString)
}

// safeValue returns what may be kept of a setting's value, if anything.
func safeValue(key, value string) (safe string, ok bool) {
	if reference().MatchString(value) {
		return value, true
	}
	safe = withoutLogins(value)
	if credentialWord().MatchString(key) || strings.Contains(safe, "PRIVATE KEY") {
		return "", false
	}
	for word := range strings.FieldsSeq(safe) {
		isFlag, isPath := strings.HasPrefix(word, "-"), strings.HasPrefix(word, "/") || strings.HasPrefix(word, "~/")
		if isFlag && credentialWord().MatchString(word) || !isPath && hasRandomWord(word) {
			return "", false
		}
	}
	return safe, true
}

// looksClean reports whether a text of any form has no sign of a credential.
func looksClean(text string) bool {
	return !credentialWord().MatchString(text) && withoutLogins(text) == text && !hasRandomWord(text)
}

// filterLines is for lines of KEY=VALUE, as npm and Go keep them.
func filterLines(text string) (filtered string, clean bool) {
	return filterEntries(strings.Split(text, "\n"), "=")
}

// filterPip is for pip's settings, where a colon may stand for = and an indented line continues a value.
func filterPip(text string) (filtered string, clean bool) {
	var entries []string
	for line := range strings.SplitSeq(text, "\n") {
		last, word := len(entries)-1, strings.TrimSpace(line)
		if last >= 0 && indent(line) > indent(entries[last]) && strings.ContainsAny(entries[last], "=:") && !isComment(word) && !isComment(entries[last]) {
			entries[last] += " " + word
		} else if word != "" {
			entries = append(entries, line)
		}
	}
	return filterEntries(entries, "=:")
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

func isComment(line string) bool { return strings.IndexAny(strings.TrimSpace(line), "#;") == 0 }

func filterEntries(entries []string, separators string) (filtered string, clean bool) {
	var out strings.Builder
	clean = true
	for _, entry := range entries {
		entry = strings.TrimSpace(entry)
		at := strings.IndexAny(entry, separators)
		switch {
		case strings.HasPrefix(entry, "[") && strings.HasSuffix(entry, "]") && looksClean(entry):
			out.WriteString(entry + "\n")
		case at < 0 || isComment(entry):
			clean = clean && looksClean(entry)
		default:
			key, value := strings.TrimSpace(entry[:at]), strings.TrimSpace(entry[at+1:])
			safe, ok := safeValue(key, value)
			if ok = ok && !hasRandomWord(key); ok {
				out.WriteString(key + "=" + safe + "\n")
			}
			clean = clean && ok && safe == value
		}
	}
	return out.String(), clean
}

func filterTOML(text string) (filtered string, clean bool) {
	return filterTOMLKeeping(text, func(any) bool { return true })
}

// filterTOMLKeeping also leaves out the values of tables that keep rejects.
func filterTOMLKeeping(text string, keep func(value any) bool) (filtered string, clean bool) {
	var document map[string]any
	if toml.Unmarshal([]byte(text), &document) != nil {
		return "", false
	}
	clean = true
	for line := range strings.Lines(text) {
		_, comment, _ := strings.Cut(line, "#")
		clean = clean && looksClean(comment)
	}
	var filter func(key string, value any) (any, bool)
	filter = func(key string, value any) (any, bool) {
		switch value := value.(type) {
		case string:
			safe, ok := safeValue(key, value)
			if strings.HasPrefix(value, "cargo:") { // names one of Cargo's own ways to find a token, and holds none
				safe, ok = value, !strings.Contains(value, " ")
			}
			clean = clean && ok && safe == value
			return safe, ok
		case []any:
			for i := range value {
				var ok bool
				if value[i], ok = filter(key, value[i]); !ok {
					return nil, false
				}
			}
		case map[string]any:
			for name, member := range value {
				// A variable may be a table, as in [env] API_KEY = { value = "…" }.
				path := name
				if name == "value" {
					path = key
				}
				if member, ok := filter(path, member); ok && keep(member) {
					value[name] = member
				} else if delete(value, name); name == "value" {
					return nil, false
				}
			}
		}
		return value, true
	}
	filter("", document)
	data, err := toml.Marshal(document)
	return string(data), clean && err == nil
}

var (
	xmlComment  = text.LazyRegexp(`(?s)<!--.*?-->`)
	xmlServers  = text.LazyRegexp(`(?s)<servers\b.*</servers\s*>`)
	xmlProperty = text.LazyRegexp(`<([\w.:-]+)(?:\s[^<>]*)?>((?:[^<]|<!\[CDATA\[(?s:.*?)\]\]>)*)</[\w.:-]+\s*>`)
)

// filterMaven is for settings.xml. It never calls the original clean, since Maven is always given the copy.
func filterMaven(text string) (filtered string, clean bool) {
	text = xmlServers().ReplaceAllString(xmlComment().ReplaceAllString(text, ""), "")
	return xmlProperty().ReplaceAllStringFunc(text, func(element string) string {
		parts := xmlProperty().FindStringSubmatch(element)
		if safe, ok := safeValue(parts[1], parts[2]); ok {
			return "<" + parts[1] + ">" + safe + "</" + parts[1] + ">"
		}
		return ""
	}), false
}
