package proc

import (
	"cmp"
	"path"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/claudeflow/claude-flow/internal/text"
)

// This file makes a pipe fail if either side does. `set -o pipefail` is not used: dash may lack it,
// `yes | a` would fail, and `! a | grep x` would pass whenever a failed.

// The text around the sides of a pipe. Their statuses go to descriptor 8, and the pipe's output to 9. In outline, `a | b` becomes
//
//	{ ( report status; a ) | b, report status; } 8>&1 >&9 | _cf_first_failure
const (
	beforePipe = `{ { ( trap 'echo $? >&8' EXIT; ( `
	reportLeft = `trap 'echo $? >&8' EXIT; ( `
	// reportLeftExceptSIGPIPE goes with drain, whose limit ends the left side with that signal.
	reportLeftExceptSIGPIPE = `trap '_cf_status=$?; [ $_cf_status = 141 ] || echo $_cf_status >&8' EXIT; ( `
	beforeBar               = ` ) 8>&- 9>&- ) `
	beforeRight             = ` ( `
	// drain reads what a right side such as head has left, so that tests run to their end. It stops at 10 MB, since yes never ends.
	drain     = `; _cf_status=$?; head -c 10000000 >/dev/null; exit $_cf_status`
	afterPipe = ` ) 8>&- 9>&- ) 8>&1 >&9 | _cf_first_failure; } 9>&1; }`
	// allowNoMatch follows a grep that filters for a later command. xargs turns grep's 1 into 123.
	allowNoMatch = ` || case $? in 1|123) ;; *) false ;; esac`
)

// pipeInsertions rewrites each pipe that only shows or saves its input, and each other that must succeed.
// Of the insertions at one offset, those that end something come first, the innermost before the others.
func pipeInsertions(file *syntax.File) (insertions []insertion) {
	required := requiredPipesOf(file)
	timed := map[syntax.Pos]syntax.Pos{} // where `time` starts, by its command's start: dash takes it for a part of that
	var filters []*syntax.Stmt
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Word: // what $(…) gives is its output
			return false
		case *syntax.Stmt:
			if slices.Contains(filters, node) {
				insertions = slices.Insert(insertions, 0, insertion{node.End(), allowNoMatch})
			}
			return !node.Negated // a failure there would be a success
		case *syntax.TimeClause:
			if node.Stmt != nil {
				timed[node.Stmt.Pos()] = node.Pos()
			}
		case *syntax.BinaryCmd:
			isRequired, onlyPassesOn := slices.Contains(required, node), isPipe(node) && passesOn(node.Y)
			if !isRequired && !onlyPassesOn {
				return true
			}
			before, after := beforePipe+reportLeftExceptSIGPIPE, drain+afterPipe
			if onlyPassesOn {
				before, after = beforePipe+reportLeft, afterPipe
			}
			if last := lastOfPipe(node.X); isRequired && isFilter(last, onlyPassesOn) {
				filters = append(filters, last)
			}
			start := cmp.Or(timed[node.Pos()], node.Pos())
			insertions = slices.Concat([]insertion{{node.End(), after}}, insertions, []insertion{{start, before}, {node.OpPos, beforeBar}, {node.Y.Pos(), beforeRight}})
		}
		return true
	})
	return insertions
}

func isPipe(command *syntax.BinaryCmd) bool {
	return command.Op == syntax.Pipe || command.Op == syntax.PipeAll
}

// lastOfPipe returns a pipe's last command, or else the statement itself.
func lastOfPipe(statement *syntax.Stmt) *syntax.Stmt {
	if command, ok := statement.Cmd.(*syntax.BinaryCmd); ok && isPipe(command) {
		return command.Y
	}
	return statement
}

// passesOn reports whether a statement reads all of its input, and succeeds whatever that is.
func passesOn(statement *syntax.Stmt) bool {
	return !hasDocument(statement) && slices.Contains([]string{"tee", "cat", "tail"}, programOf(statement))
}

func hasDocument(statement *syntax.Stmt) bool {
	return slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool { return r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc })
}

// isFilter reports whether a statement is a grep that may find nothing for the next command.
// If that only passes it on, the grep may be the check itself, as in `tests | grep PASS | tee log`, unless it drops lines with -v.
func isFilter(statement *syntax.Stmt, nextPassesOn bool) bool {
	words := grepWords(statement)
	if words == nil || hasDocument(statement) || slices.ContainsFunc(words, quietOption().MatchString) {
		return false
	}
	return !nextPassesOn || slices.ContainsFunc(words, invertOption().MatchString)
}

// grepWords returns a simple command's words from grep on, or nil if it runs another program. It may be `git grep`, or follow the likes of xargs.
func grepWords(statement *syntax.Stmt) []string {
	words := wordsOf(statement)
	if slices.Contains([]string{"git", "xargs", "timeout", "env", "stdbuf"}, programOf(statement)) {
		words = words[1:]
		for len(words) > 0 && wrapperArgument().MatchString(words[0]) {
			words = words[1:]
		}
	}
	if len(words) > 0 && slices.Contains([]string{"grep", "egrep", "fgrep", "rg"}, path.Base(words[0])) {
		return words
	}
	return nil
}

var (
	// wrapperArgument matches an option, a number or a variable, and the empty word that stands for a quoted one.
	wrapperArgument = text.LazyRegexp(`^($|-|\d|\w+=)`)
	quietOption     = text.LazyRegexp(`^(-[a-zA-Z]*q\w*|--quiet|--silent)$`)
	invertOption    = text.LazyRegexp(`^(-[a-zA-Z]*v\w*|--invert-match)$`)
)
