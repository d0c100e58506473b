package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
)

// parseDotenv fills dotenv and unusable. The file may be an application's, in another dialect,
// so each entry is parsed alone and only ours must be valid.
func (e *environment) parseDotenv(content string) (warnings []string, err error) {
	type definition struct {
		value string
		line  int
	}
	defined := map[string]definition{}
	e.unusable = map[string]string{}
	var problems []string
	report := func(ours bool, problem string) {
		if ours {
			problems = append(problems, problem)
		} else {
			warnings = append(warnings, problem)
		}
	}
	lines := slices.Collect(strings.Lines(content))
	for line := 1; line <= len(lines); {
		entry := map[string]string{}
		length := readEntry(lines[line-1:], entry)
		written := lines[line-1:][:max(1, length)]
		ours := mentionsOurs(strings.ReplaceAll(written[0], "\x00", "")) && !strings.HasPrefix(strings.TrimSpace(written[0]), "#")
		var problem string
		if i := slices.IndexFunc(written, func(s string) bool { return !document.IsUTF8(s) }); i >= 0 {
			problem = fmt.Sprintf("line %d of .env is not UTF-8 text; save the file as UTF-8", line+i)
		} else if length == 0 {
			problem = fmt.Sprintf("line %d of .env is not NAME=value with its quotes closed; correct it", line)
		}
		for name, value := range entry {
			id := cmp.Or(keyOfVariable(name), name)
			if earlier, ok := defined[id]; ok && earlier.value != value && problem == "" { // programs differ on which one counts
				problem = ".env: " + document.GivenTwice(name, earlier.line, line)
			}
			if problem != "" {
				e.unusable[name] = problem
			}
			ours = id != name || aliases[name] != ""
			e.dotenv[name], defined[id] = value, definition{value, line}
		}
		if problem != "" {
			report(ours, problem)
		}
		line += len(written)
	}
	return warnings, fault.Problems(problems)
}

func mentionsOurs(line string) bool {
	return strings.Contains(line, envPrefix) || strings.Contains(line, "MCP_")
}

// readEntry parses the first entry in lines, and returns how many lines it spans, or 0 if it is invalid.
func readEntry(lines []string, into map[string]string) int {
	// The parser would expand $NAME, which cuts a password such as ab$CD down to ab.
	const dollar, longest = "\uE000", 200
	for n := 1; n <= min(len(lines), longest); n++ {
		entry, err := godotenv.Unmarshal(strings.ReplaceAll(strings.Join(lines[:n], ""), "$", dollar))
		if err == nil {
			for name, value := range entry {
				into[name] = strings.ReplaceAll(value, dollar, "$")
			}
			return n
		}
	}
	return 0
}
