package proc

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/claudeflow/claude-flow/internal/text"
)

// requiredPipesOf returns the pipes whose failure can only fail a script.
// Elsewhere, as in `if a | grep bad; then exit 1; fi`, a further failure could make it pass.
func requiredPipesOf(file *syntax.File) (pipes []*syntax.BinaryCmd) {
	for node := range syntax.Preorder(file) {
		if statement, ok := node.(*syntax.Stmt); ok && turnsOffErrexit(statement) {
			return nil
		}
	}
	for _, statement := range file.Stmts {
		pipes = append(pipes, requiredPipes(statement, true)...)
	}
	return pipes
}

var (
	errexitOff  = text.LazyRegexp(`^set .*\+(\w*e|o errexit)`)
	quietOption = text.LazyRegexp(`^(-[a-zA-Z]*q\w*|--quiet|--silent)$`)
	nonZero     = text.LazyRegexp(`^[1-9]\d?\d?$`)
)

// requiredPipes returns those of a statement. statusCounts says that the script fails if the statement's status is not 0.
// Without it, the left of an && may fail, since `sh -e` goes on after that.
func requiredPipes(statement *syntax.Stmt, statusCounts bool) (pipes []*syntax.BinaryCmd) {
	if statement == nil || statement.Negated || statement.Background {
		return nil
	}
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		if isPipe(command) {
			// A quiet grep only tests for a text, such as the message of a command that is meant to fail.
			if isGrep(command.Y) && slices.ContainsFunc(wordsOf(command.Y), quietOption().MatchString) || hasDocument(command.Y) {
				return nil
			}
			return append(requiredPipes(command.X, false), command)
		}
		if command.Op == syntax.AndStmt && statusCounts && !exits(command.Y) || command.Op == syntax.OrStmt && (exitsWithSameStatus(command.Y) || endsInFailure(command.Y)) {
			pipes = requiredPipes(command.X, true)
		}
		return append(pipes, requiredPipes(command.Y, statusCounts)...)
	case *syntax.TimeClause:
		return requiredPipes(command.Stmt, statusCounts)
	case *syntax.Subshell:
		return requiredPipesIn(command.Stmts, statusCounts)
	case *syntax.Block:
		return requiredPipesIn(command.Stmts, statusCounts)
	case *syntax.ForClause:
		return requiredPipesIn(command.Do, false)
	case *syntax.WhileClause:
		return requiredPipesIn(command.Do, false)
	case *syntax.IfClause:
		for branch := command; branch != nil; branch = branch.Else {
			pipes = append(pipes, requiredPipesIn(branch.Then, false)...)
		}
	case *syntax.CaseClause:
		for _, item := range command.Items {
			pipes = append(pipes, requiredPipesIn(item.Stmts, false)...)
		}
	}
	return pipes
}

// requiredPipesIn is requiredPipes for a body, whose status is that of its last statement.
func requiredPipesIn(body []*syntax.Stmt, statusCounts bool) (pipes []*syntax.BinaryCmd) {
	for i, statement := range body {
		pipes = append(pipes, requiredPipes(statement, statusCounts && i == len(body)-1)...)
	}
	return pipes
}

// exitsWithSameStatus reports whether a statement is `exit` or `exit $?`.
func exitsWithSameStatus(statement *syntax.Stmt) bool {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || programOf(statement) != "exit" {
		return false
	}
	if len(call.Args) == 1 {
		return true
	}
	variable, ok := call.Args[1].Parts[0].(*syntax.ParamExp)
	return ok && variable.Param != nil && variable.Param.Value == "?"
}

// endsInFailure reports whether a statement is the likes of `exit 1`, or a body that ends with that.
func endsInFailure(statement *syntax.Stmt) bool {
	var body []*syntax.Stmt
	switch command := statement.Cmd.(type) {
	case *syntax.Block:
		body = command.Stmts
	case *syntax.Subshell:
		body = command.Stmts
	}
	if len(body) > 0 {
		return endsInFailure(body[len(body)-1]) && !slices.ContainsFunc(body[:len(body)-1], mayExit)
	}
	return programOf(statement) == "exit" && slices.ContainsFunc(wordsOf(statement), nonZero().MatchString)
}

func mayExit(statement *syntax.Stmt) bool {
	for node := range syntax.Preorder(statement) {
		if inner, ok := node.(*syntax.Stmt); ok && programOf(inner) == "exit" {
			return true
		}
	}
	return false
}

func turnsOffErrexit(statement *syntax.Stmt) bool {
	return errexitOff().MatchString(strings.Join(wordsOf(statement), " "))
}

// wordsOf returns the words of a simple command. One that has quotes or is expanded is empty.
func wordsOf(statement *syntax.Stmt) (words []string) {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		for _, arg := range call.Args {
			words = append(words, arg.Lit())
		}
	}
	return words
}
