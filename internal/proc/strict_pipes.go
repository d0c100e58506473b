package proc

import (
	"cmp"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// This file makes a pipe fail if either side does. `set -o pipefail` is not used: dash may lack it,
// `yes | a` would fail, and `! a | grep x` would pass whenever a failed.

// The text around the sides of a pipe. Their statuses go to descriptor 8, and the pipe's output to 9.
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
	// allowNoMatch follows a grep that filters for a later command.
	allowNoMatch = ` || [ $? = 1 ]`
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
			before, after := beforePipe+reportLeft, afterPipe
			switch {
			case isPipe(node) && passesOn(node.Y):
			case slices.Contains(required, node):
				before, after = beforePipe+reportLeftExceptSIGPIPE, drain+afterPipe
				if last := lastOfPipe(node.X); isGrep(last) && !hasDocument(last) {
					filters = append(filters, last)
				}
			default:
				return true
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

func isGrep(statement *syntax.Stmt) bool {
	return slices.Contains([]string{"grep", "egrep", "fgrep", "rg"}, programOf(statement))
}
