package proc

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// StrictShell is like Shell, but the script ends at its first command that fails. It is for checks and set-up.
//
// That is `sh -e`, plus two failures that it overlooks: a line such as `a && b` or `! a` that is not the last,
// and a command whose output is piped to another.
func StrictShell(script string) Command {
	return Command{Path: "/bin/sh", Args: []string{"-ec", exposeFailures(script)}}
}

// The text that is added to a script. None has a line break, so the shell's messages keep their line numbers.
const (
	strictFunctions = `_cf_return() { return "$1"; }; _cf_first_failure() { while read -r _cf_status; do [ "$_cf_status" = 0 ] || return "$_cf_status"; done; }; `
	// repeatStatus fails as the command before it did, and does nothing after `set +e`.
	repeatStatus = `_cf_return $?; `
)

// An insertion is text to add at an offset in a script.
type insertion struct {
	at   syntax.Pos
	text string
}

// exposeFailures rewrites a script so that `sh -e` sees the failures that it would overlook. Most scripts have none, and stay as they are.
func exposeFailures(script string) string {
	if !strings.ContainsAny(script, "&|!") {
		return script
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil { // bash's grammar takes the (( of two subshells for arithmetic
		file, err = syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(script), "")
	}
	if err != nil { // the shell reports it
		return script
	}
	var insertions []insertion
	for i, statement := range file.Stmts {
		if i > 0 && failsUnseen(file.Stmts[i-1]) {
			insertions = append(insertions, insertion{statement.Pos(), repeatStatus})
		}
	}
	insertions = append(insertions, pipeInsertions(file)...)
	if len(insertions) == 0 {
		return script
	}
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.at.Offset(), b.at.Offset()) })
	var rewritten strings.Builder
	rewritten.WriteString(strictFunctions)
	copied := uint(0)
	for _, in := range insertions {
		rewritten.WriteString(script[copied:in.at.Offset()] + in.text)
		copied = in.at.Offset()
	}
	return rewritten.String() + script[copied:]
}

// failsUnseen reports whether `sh -e` may go on after a statement has failed. `a && exit 1` is a guard, which is meant to go on.
func failsUnseen(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		if command.Op == syntax.AndStmt {
			return !exits(command.Y)
		}
		return statement.Negated || failsUnseen(command.Y)
	case *syntax.Block:
		return statement.Negated || len(command.Stmts) > 0 && failsUnseen(command.Stmts[len(command.Stmts)-1])
	}
	return statement.Negated
}

// exits reports whether a statement is exit, or a block that ends with it.
func exits(statement *syntax.Stmt) bool { return programOf(lastOfBlock(statement)) == "exit" }

// lastOfBlock returns a block's last statement, or else the statement itself.
func lastOfBlock(statement *syntax.Stmt) *syntax.Stmt {
	if block, ok := statement.Cmd.(*syntax.Block); ok && len(block.Stmts) > 0 {
		return lastOfBlock(block.Stmts[len(block.Stmts)-1])
	}
	return statement
}

// programOf returns the name of the program that a simple command runs, or "".
func programOf(statement *syntax.Stmt) string {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return path.Base(call.Args[0].Lit())
	}
	return ""
}
