package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// page returns a command's man page, in roff.
func page(command *cobra.Command) string {
	var p roff
	name := pageName(command)
	p.request(`TH %s 1 "" claude-flow "claude-flow manual"`, strings.ToUpper(name))
	p.request("nh") // a flag or a path must not be hyphenated
	p.request("ad l")
	p.request("SH NAME")
	p.text(name + " - " + command.Short)
	p.request("SH SYNOPSIS")
	if command.HasAvailableSubCommands() {
		p.text(command.CommandPath() + " COMMAND [flags]")
	} else {
		p.text(command.UseLine())
	}
	p.request("SH DESCRIPTION")
	p.prose(cmp.Or(command.Long, command.Short+"."))
	if command.HasAvailableSubCommands() {
		p.request("SH COMMANDS")
		for _, child := range children(command) {
			p.request("TP")
			p.link(child)
			p.text(child.Short)
		}
	}
	p.options("OPTIONS", command.NonInheritedFlags())
	p.options("GLOBAL OPTIONS", command.InheritedFlags())
	if command.Example != "" {
		p.request("SH EXAMPLES")
		p.request("nf")
		p.text(command.Example)
		p.request("fi")
	}
	p.request("SH EXIT STATUS")
	p.text("0 for success, 1 if the work or the call failed, and 2 for wrong usage.")
	if command.HasParent() {
		p.request("SH SEE ALSO")
		p.link(command.Parent())
	}
	return p.String()
}

func pageName(command *cobra.Command) string {
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

func children(command *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(command.Commands()), func(c *cobra.Command) bool { return !c.IsAvailableCommand() })
}

type roff struct{ strings.Builder }

// literal escapes backslashes, and the characters that roff would typeset in a form that cannot be pasted into a shell.
var literal = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`)

func (p *roff) request(format string, args ...any) { fmt.Fprintf(p, "."+format+"\n", args...) }

func (p *roff) link(command *cobra.Command) {
	p.request("BR %s (1)", literal.Replace(pageName(command)))
}

func (p *roff) text(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintf(p, "\\&%s\n", literal.Replace(line)) // so that a leading dot is not read as a request
	}
}

// prose fills paragraphs, but gives an indented line a line of its own.
func (p *roff) prose(text string) {
	for i, paragraph := range strings.Split(strings.TrimSpace(text), "\n\n") {
		if i > 0 {
			p.request("PP")
		}
		for line := range strings.SplitSeq(strings.ReplaceAll(paragraph, "\t", "  "), "\n") {
			if strings.HasPrefix(line, " ") {
				p.request("br")
			}
			p.text(line)
		}
	}
}

func (p *roff) options(title string, flags *pflag.FlagSet) {
	if !flags.HasAvailableFlags() {
		return
	}
	p.request("SH %s", title)
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		names := "--" + flag.Name
		if flag.Shorthand != "" {
			names = "-" + flag.Shorthand + ", " + names
		}
		value, usage := pflag.UnquoteUsage(flag)
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
			usage += " (default " + flag.DefValue + ")"
		}
		p.request("TP")
		fmt.Fprintf(p, "\\fB%s\\fR \\fI%s\\fR\n", literal.Replace(names), literal.Replace(value))
		p.text(usage)
	})
}
