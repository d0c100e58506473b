package cli

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/document"
)

// verb is a command that makes one call.
type verb[In, Out any] struct {
	use, short, example, method string
	aliases                     []string
	args                        cobra.PositionalArgs
	complete                    cobra.CompletionFunc
	// input holds the defaults. take fills in, from the arguments, the fields that positional names; the others are flags.
	input      In
	positional []string
	take       func(in *In, args []string) error
	// show prints the result for a person. data picks what --json prints, if that is not all of it.
	show func(in In, out Out)
	data func(out Out) any
}

func (v verb[In, Out]) command(a *app) *cobra.Command {
	command := &cobra.Command{Use: v.use, Short: v.short, Example: v.example, Aliases: v.aliases, Args: v.args, ValidArgsFunction: v.complete}
	bindFields(command, &v.input, v.positional...)
	command.RunE = func(command *cobra.Command, args []string) error {
		if v.take != nil {
			if err := v.take(&v.input, args); err != nil {
				return usageError{err}
			}
		}
		var whole json.RawMessage
		var out Out
		if err := a.call(command.Context(), true, v.method, v.input, &whole); err != nil {
			return err
		} else if err := json.Unmarshal(whole, &out); err != nil {
			return err
		}
		var remarks struct{ Warnings []string }
		_ = json.Unmarshal(whole, &remarks) // it has been read once already
		switch warn(remarks.Warnings...); {
		case !a.json:
			v.show(v.input, out)
			return nil
		case v.data != nil:
			return printJSON(v.data(out))
		}
		return printJSON(whole)
	}
	return command
}

// readText returns what words stand for: a file's text for @file, the input for -, and otherwise themselves.
func readText(words []string) (string, error) {
	content, err := readArgument(strings.Join(words, " "))
	return string(content), err
}

// readArgument returns the text that an argument stands for: a file's for @file, the input for -, and otherwise itself.
func readArgument(arg string) ([]byte, error) {
	if path, isFile := strings.CutPrefix(arg, "@"); isFile {
		return document.ReadText(path)
	} else if arg == "-" {
		return document.Text(os.Stdin)
	}
	return []byte(arg), nil
}
