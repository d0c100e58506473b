package proc

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/claudeflow/claude-flow/internal/text"
)

// This file makes a pipe fail if either side does. `set -o pipefail` is not used: dash may lack it,
// `yes | a` would fail, and `! a | grep x` would pass whenever a failed.

// The text around the sides of a pipe. Their statuses go to descriptor 8, and the pipe's output to 9.
const (
	beforePipe = `{ ( trap 'echo $? >&8' EXIT; ( `
	reportLeft = `trap 'echo $? >&8' EXIT; ( `
	// reportLeftUnlessCutOff ignores SIGPIPE, which follows the limit of readOn.
	reportLeftUnlessCutOff = `trap '_cf_status=$?; [ $_cf_status = 141 ] || echo $_cf_status >&8' EXIT; ( `
	beforeBar              = ` ) 8>&- 9>&- ) `
	beforeRight            = ` ( `
	// readOn follows a right side that may stop reading, such as head, so that tests on the left run to their end. Its limit ends the likes of yes.
	readOn    = `; _cf_status=$?; head -c 10000000 >/dev/null; exit $_cf_status`
	afterPipe = ` ) 8>&- 9>&- ) 8>&1 >&9 | _cf_first_failure; } 9>&1`
)

// errexitOff matches what turns off `sh -e`, after which a script may use a failure in any way.
var errexitOff = text.LazyRegexp(`\bset\s[^;\n]*\+(\w*e|o\s+errexit)`)

func pipeInsertions(script string, file *syntax.File) (insertions []insertion) {
	var required []*syntax.BinaryCmd
	if !errexitOff().MatchString(script) {
		for _, statement := range file.Stmts {
			required = append(required, requiredPipes(statement, true)...)
		}
	}
	timed := map[syntax.Pos]syntax.Pos{} // where `time` starts, by its command's start: dash takes it for a part of that
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Word: // what $(…) gives is its output
			return false
		case *syntax.Stmt: // a failure there would be a success
			return !node.Negated
		case *syntax.TimeClause:
			if node.Stmt != nil {
				timed[node.Stmt.Pos()] = node.Pos()
			}
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe && (passesOn(node.Y) || slices.Contains(required, node)) {
				insertions = surroundPipe(node, cmp.Or(timed[node.Pos()], node.Pos()), insertions)
			}
		}
		return true
	})
	return insertions
}

// surroundPipe adds the insertions for a pipe to those for the pipes around it. Where two are at one offset, the inner pipe starts later and ends sooner.
func surroundPipe(pipe *syntax.BinaryCmd, start syntax.Pos, outer []insertion) []insertion {
	before, after := beforePipe+reportLeftUnlessCutOff, readOn+afterPipe
	if passesOn(pipe.Y) {
		before, after = beforePipe+reportLeft, afterPipe
	}
	return slices.Concat([]insertion{{pipe.End(), after}}, outer, []insertion{{start, before}, {pipe.OpPos, beforeBar}, {pipe.Y.Pos(), beforeRight}})
}

// requiredPipes returns the pipes in a statement whose failure can only fail the script.
// Elsewhere, as in `if a | grep bad`, a further failure could make it pass.
// listFails says that the script fails if the statement does, even at the left of an &&, where `sh -e` goes on.
func requiredPipes(statement *syntax.Stmt, listFails bool) []*syntax.BinaryCmd {
	if statement.Negated {
		return nil
	}
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		if command.Op == syntax.Pipe {
			if isQuietGrep(command.Y) || hasDocument(command.Y) {
				return nil
			}
			return append(requiredPipes(command.X, false), command)
		}
		pipes, exit := requiredPipes(command.Y, listFails), finalExit(command.Y)
		if command.Op == syntax.AndStmt && listFails && exit == nil || command.Op == syntax.OrStmt && exitsWithFailure(exit) {
			pipes = append(pipes, requiredPipes(command.X, true)...)
		}
		return pipes
	case *syntax.TimeClause:
		if command.Stmt != nil {
			return requiredPipes(command.Stmt, listFails)
		}
	case *syntax.Subshell:
		return requiredPipesIn(command.Stmts, listFails)
	case *syntax.Block:
		return requiredPipesIn(command.Stmts, listFails)
	case *syntax.ForClause:
		return requiredPipesIn(command.Do, false)
	case *syntax.WhileClause:
		return requiredPipesIn(command.Do, false)
	case *syntax.IfClause:
		var pipes []*syntax.BinaryCmd
		for branch := command; branch != nil; branch = branch.Else {
			pipes = append(pipes, requiredPipesIn(branch.Then, false)...)
		}
		return pipes
	case *syntax.CaseClause:
		var pipes []*syntax.BinaryCmd
		for _, item := range command.Items {
			pipes = append(pipes, requiredPipesIn(item.Stmts, false)...)
		}
		return pipes
	}
	return nil
}

// requiredPipesIn is requiredPipes for a body, whose status is that of its last statement.
func requiredPipesIn(body []*syntax.Stmt, listFails bool) (pipes []*syntax.BinaryCmd) {
	for i, statement := range body {
		pipes = append(pipes, requiredPipes(statement, listFails && i == len(body)-1)...)
	}
	return pipes
}

func exitsWithFailure(exit *syntax.CallExpr) bool {
	return exit != nil && (len(exit.Args) == 1 || exit.Args[1].Lit() != "0")
}

// passesOn reports whether a statement reads all of its input, and succeeds whatever that is.
func passesOn(statement *syntax.Stmt) bool {
	return !hasDocument(statement) && slices.Contains([]string{"tee", "cat", "tail"}, programOf(statement))
}

func hasDocument(statement *syntax.Stmt) bool {
	return slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool { return r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc })
}

var quietOption = text.LazyRegexp(`^(-[a-zA-Z]*q[a-zA-Z]*|--quiet|--silent)$`)

// isQuietGrep reports whether a statement only tests its input for a text, as for the message of a command that is meant to fail.
func isQuietGrep(statement *syntax.Stmt) bool {
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	return isCall && strings.HasSuffix(programOf(statement), "grep") &&
		slices.ContainsFunc(call.Args, func(arg *syntax.Word) bool { return quietOption().MatchString(arg.Lit()) })
}
