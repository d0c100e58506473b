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
	for i, statement := range file.Stmts {
		pipes = append(pipes, requiredPipes(statement, i == len(file.Stmts)-1 || failsUnseen(statement))...)
	}
	return pipes
}

var (
	errexitOff = text.LazyRegexp(`^set .*\+(\w*e|o errexit)`)
	nonZero    = text.LazyRegexp(`^[1-9]\d?\d?$`)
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
			if testsForText(command.Y) || hasDocument(command.Y) { // with a here-document, the right side does not read the pipe
				return nil
			}
			return slices.Concat(requiredPipes(command.X, true), requiredPipes(command.Y, true), []*syntax.BinaryCmd{command})
		}
		if leftIsRequired(command, statusCounts) {
			pipes = requiredPipes(command.X, true)
		}
		return append(pipes, requiredPipes(command.Y, statusCounts)...)
	case *syntax.TimeClause:
		return requiredPipes(command.Stmt, statusCounts)
	case *syntax.Subshell:
		return requiredPipesIn(command.Stmts, true)
	case *syntax.Block:
		return requiredPipesIn(command.Stmts, statusCounts)
	case *syntax.ForClause:
		return requiredPipesIn(command.Do, false)
	case *syntax.WhileClause:
		return requiredPipesIn(command.Do, false)
	case *syntax.IfClause:
		for branch := command; branch != nil; branch = branch.Else {
			pipes = append(pipes, requiredPipesIn(branch.Then, statusCounts)...)
		}
	case *syntax.CaseClause:
		for _, item := range command.Items {
			pipes = append(pipes, requiredPipesIn(item.Stmts, statusCounts)...)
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

// testsForText reports whether a pipe's right side begins with a quiet grep. That looks for a text,
// such as the message of a command that is meant to fail, or a line from one that never ends.
func testsForText(statement *syntax.Stmt) bool {
	if statement.Negated { // which tests that a text is missing, as it is after a crash
		return false
	}
	if body := bodyOf(statement); len(body) > 0 {
		return testsForText(body[0])
	}
	if command, ok := statement.Cmd.(*syntax.BinaryCmd); ok {
		return command.Op == syntax.AndStmt && !endsInFailure(command.Y) && testsForText(command.X)
	}
	return programOf(statement) != "xargs" && slices.ContainsFunc(grepWords(statement), quietOption().MatchString)
}

// leftIsRequired reports whether a failure on the left of an && or an || cannot make a script pass.
func leftIsRequired(command *syntax.BinaryCmd, statusCounts bool) bool {
	switch {
	case command.Op == syntax.OrStmt:
		return exitsWithSameStatus(command.Y) || endsInFailure(command.Y)
	case exits(command.Y):
		return slices.Equal(wordsOf(lastOfBlock(command.Y)), []string{"exit", "0"})
	}
	return statusCounts
}

// exitsWithSameStatus reports whether a statement is `exit`, `exit $?`, or the likes of `{ s=$?; clean-up; exit $s; }`.
func exitsWithSameStatus(statement *syntax.Stmt) bool {
	body := bodyOf(statement)
	if len(body) == 0 {
		body = []*syntax.Stmt{statement}
	}
	last := body[len(body)-1]
	exit, ok := last.Cmd.(*syntax.CallExpr)
	switch {
	case !ok || programOf(last) != "exit":
		return false
	case len(body) == 1:
		return len(exit.Args) == 1 || variableIn(exit.Args[1]) == "?"
	}
	first, ok := body[0].Cmd.(*syntax.CallExpr)
	if !ok || len(first.Assigns) != 1 || len(exit.Args) != 2 || slices.ContainsFunc(body[:len(body)-1], mayExit) {
		return false
	}
	saved := first.Assigns[0]
	return variableIn(saved.Value) == "?" && variableIn(exit.Args[1]) == saved.Name.Value
}

// variableIn returns the name in a word such as $name or "$name", or "".
func variableIn(word *syntax.Word) string {
	if word == nil || len(word.Parts) != 1 {
		return ""
	}
	switch part := word.Parts[0].(type) {
	case *syntax.DblQuoted:
		return variableIn(&syntax.Word{Parts: part.Parts})
	case *syntax.ParamExp:
		if part.Param != nil {
			return part.Param.Value
		}
	}
	return ""
}

// endsInFailure reports whether a statement is the likes of `exit 1`, or a body that ends with that.
func endsInFailure(statement *syntax.Stmt) bool {
	if command, ok := statement.Cmd.(*syntax.BinaryCmd); ok {
		return command.Op == syntax.AndStmt && !mayExit(command.X) && endsInFailure(command.Y)
	}
	if body := bodyOf(statement); len(body) > 0 {
		return endsInFailure(body[len(body)-1]) && !slices.ContainsFunc(body[:len(body)-1], mayExit)
	}
	program := programOf(statement)
	return !statement.Negated && (program == "false" || program == "exit" && slices.ContainsFunc(wordsOf(statement), nonZero().MatchString))
}

// bodyOf returns the statements of a block or a subshell.
func bodyOf(statement *syntax.Stmt) []*syntax.Stmt {
	switch command := statement.Cmd.(type) {
	case *syntax.Block:
		return command.Stmts
	case *syntax.Subshell:
		return command.Stmts
	}
	return nil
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
