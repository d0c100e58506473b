package proc

import (
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/claudeflow/claude-flow/internal/fault"
)

// Allowlist is the programs that callers may run. A nil one allows any, and a shell with them.
type Allowlist []string

// Shell returns a command that runs line in a shell. It is for the project's own commands; a caller's go through Line.
func Shell(line string) Command { return Command{Path: "/bin/sh", Args: []string{"-c", line}} }

// Line returns the command for a command line: through a shell, or else split into words with no expansion.
func (a Allowlist) Line(line string) (Command, error) {
	if a == nil {
		return Shell(line), nil
	}
	words, err := shellquote.Split(line)
	if err != nil {
		return Command{}, fault.New(fault.Forbidden, "the command has an unclosed quote, so it cannot be checked against terminal.allowedCommands")
	}
	// Passing an operator on as an argument would run something other than what the caller meant.
	if len(words) == 0 || hasOperator(line) {
		return Command{}, fault.New(fault.Forbidden,
			"terminal.allowedCommands is set, so there is no shell; give one program and its arguments, with any of $`;&|<> in single quotes")
	}
	return a.Program(words[0], words[1:])
}

// Program returns the command for a program and its arguments.
func (a Allowlist) Program(path string, args []string) (Command, error) {
	if a != nil && !slices.Contains(a, path) {
		return Command{}, fault.New(fault.Forbidden, "the program is not in terminal.allowedCommands, which allows only %q", []string(a))
	}
	return Command{Path: path, Args: args}, nil
}

// hasOperator reports whether a shell would do more with line than split it.
func hasOperator(line string) bool {
	line = strings.TrimSpace(line)
	var quote byte
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == quote:
			quote = 0
		case quote == '\'':
		case c == '\\':
			i++
		case c == '$' || c == '`', quote == 0 && strings.IndexByte(";&|<>\n", c) >= 0:
			return true
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		}
	}
	return false
}
