package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
)

// methodCommand describes a command that calls one method of the daemon.
type methodCommand[In, Out any] struct {
	use, short, example, method string
	aliases                     []string
	args                        cobra.PositionalArgs
	complete                    cobra.CompletionFunc
	// input, if set, holds the defaults and receives the request.
	input *In
	// positional names the JSON fields that come from the arguments; each other field is a flag.
	// By default each takes exactly one argument. args changes the count, and parseArgs how they are read.
	positional []string
	parseArgs  func(in *In, args []string) error
	// fill, if set, adds to the request what depends on where the command was typed.
	fill func(ctx context.Context, in *In) error
	// print writes the result for a person. jsonValue picks the part that --json prints, which by default is all of it.
	print     func(out Out)
	jsonValue func(out Out) any
}

func (m methodCommand[In, Out]) build(a *app) *cobra.Command {
	m.input = cmp.Or(m.input, new(In))
	if m.args == nil {
		m.args = cobra.ExactArgs(len(m.positional))
	}
	command := &cobra.Command{Use: m.use, Short: m.short, Example: m.example, Aliases: m.aliases, Args: m.args, ValidArgsFunction: m.complete}
	bindFields(command, m.input, m.positional...)
	command.RunE = func(command *cobra.Command, args []string) error {
		if m.parseArgs == nil {
			setFields(m.input, m.positional, args)
		} else if err := m.parseArgs(m.input, args); err != nil {
			return usageError{err}
		}
		if m.fill != nil {
			if err := m.fill(command.Context(), m.input); err != nil {
				return err
			}
		}
		var raw json.RawMessage
		var out Out
		if err := a.call(command.Context(), true, m.method, m.input, &raw); err != nil {
			return err
		}
		if err := json.Unmarshal(raw, &out); err != nil {
			return err
		}
		var extra struct{ Warnings []string }
		_ = json.Unmarshal(raw, &extra) // raw was just decoded, so it is valid JSON
		warn(extra.Warnings...)
		switch {
		case !a.json:
			m.print(out)
			return nil
		case m.jsonValue != nil:
			return printJSON(m.jsonValue(out))
		}
		return printJSON(raw)
	}
	return command
}

// readText is readArgument for words that together make one argument.
func readText(words []string) (string, error) {
	content, err := readArgument(strings.Join(words, " "))
	return string(content), err
}

// readArgument returns the file's text for @file, stdin for -, and otherwise the argument itself.
func readArgument(arg string) (content []byte, err error) {
	if path, isFile := strings.CutPrefix(arg, "@"); isFile {
		content, err = document.ReadText(path)
	} else if arg == "-" {
		content, err = document.ReadAllText(os.Stdin)
	} else {
		return []byte(arg), nil
	}
	return content, cmp.Or(err, fault.Wrap(document.CheckUTF8(content), "cannot read %s", arg))
}
