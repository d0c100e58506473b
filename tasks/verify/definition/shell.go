package definition

import (
	"maps"
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// unknown stands for text that only running a command would give.
	unknown = "\x1a"
	// top stands for the absolute path of the repository's top.
	top = "/<top>"
)

// A scope is the state of a shell.
type scope struct {
	dir string
	env map[string]string
	// inScript is set inside a script file, where what is called is code under test unless it is plainly not.
	inScript bool
	// compared is set while a command's output is captured or passed to another that examines it.
	compared bool
	depth    int
}

func (s scope) child() *scope {
	s.env = maps.Clone(s.env)
	s.depth++
	return &s
}

// path returns where a word points, from the top, or "" if that is outside the repository.
func (s *scope) path(word string) string {
	name := path.Join(s.dir, word)
	if rest, ok := strings.CutPrefix(word, top); ok {
		name = path.Join(".", rest)
	} else if word == "" || path.IsAbs(word) {
		return ""
	}
	if isOutside(name) {
		return ""
	}
	return name
}

// A call is a simple command, with its words expanded as far as is known.
type call struct {
	*scope
	args  []string
	stdin string
}

// with returns the call that a wrapper makes.
func (c call) with(args []string) call {
	c.args = args
	return c
}

// A shellReader finds the calls in shell code without running it. It takes every branch.
type shellReader struct {
	visit func(call)
	// steps bounds the work, since loops and scripts can multiply it.
	steps int
}

func (r *shellReader) read(source string, s *scope) {
	const deepest = 40
	if s.depth > deepest {
		return
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err == nil {
		r.statements(file.Stmts, s)
		return
	}
	for _, command := range strings.FieldsFunc(source, func(r rune) bool { return strings.ContainsRune("\n;&|()", r) }) {
		if args := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(command)); len(args) > 0 && args[0][0] != '#' {
			r.visit(call{scope: s, args: args})
		}
	}
}

func (r *shellReader) statements(list []*syntax.Stmt, s *scope) {
	for _, statement := range list {
		r.statement(statement, s)
	}
}

func (r *shellReader) statement(statement *syntax.Stmt, s *scope) {
	const mostSteps = 100_000
	if r.steps++; r.steps > mostSteps || statement.Cmd == nil {
		return
	}
	defer func(was bool) { s.compared = was }(s.compared)
	stdin := ""
	for _, redirect := range statement.Redirs {
		switch target := r.word(redirect.Word, s); {
		case redirect.Op == syntax.RdrIn:
			stdin = target
		case redirect.Op == syntax.RdrOut && redirect.N == nil && !strings.HasPrefix(target, "/dev/") && !hasWord(target, "log xml tap"):
			s.compared = true
		}
	}
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		r.call(command, stdin, s)
	case *syntax.DeclClause:
		r.assign(command.Args, s)
	case *syntax.Subshell:
		r.statements(command.Stmts, s.child())
	case *syntax.FuncDecl:
		r.statement(command.Body, s.child())
	case *syntax.BinaryCmd:
		left := s
		if command.Op == syntax.Pipe || command.Op == syntax.PipeAll {
			left = s.child()
			left.compared = s.compared || examinesInput(command.Y)
		}
		r.statement(command.X, left)
		r.statement(command.Y, s)
	case *syntax.ForClause:
		r.loop(command, s)
	default:
		if stdin != "" {
			r.visit(call{scope: s, args: []string{"cat"}, stdin: stdin})
		}
		syntax.Walk(command, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.Stmt:
				r.statement(node, s)
			case *syntax.Word:
				r.word(node, s)
			default:
				return true
			}
			return false
		})
	}
}

// examinesInput reports whether the end of a pipe does more than show or save what it gets.
func examinesInput(statement *syntax.Stmt) bool {
	command, ok := statement.Cmd.(*syntax.CallExpr)
	return !ok || len(command.Args) == 0 || !oneOf(command.Args[0].Lit(), "tee cat tail head less tap-* faucet *junit*")
}

func (r *shellReader) loop(loop *syntax.ForClause, s *scope) {
	items, ok := loop.Loop.(*syntax.WordIter)
	if !ok {
		r.statements(loop.Do, s)
		return
	}
	values := r.fields(items.Items, s)
	if len(values) == 0 {
		values = []string{unknown}
	}
	for _, value := range values {
		body := s.child()
		body.env[items.Name.Value] = value // a glob stays a glob
		r.statements(loop.Do, body)
	}
}

func (r *shellReader) call(command *syntax.CallExpr, stdin string, s *scope) {
	args := r.fields(command.Args, s)
	if len(args) > 0 && len(command.Assigns) > 0 {
		s = s.child()
	}
	r.assign(command.Assigns, s)
	switch {
	case len(args) == 0:
	case args[0] == "cd" || args[0] == "pushd":
		if dir := s.path(args[len(args)-1]); len(args) > 1 && args[len(args)-1] != "-" && dir != "" && !strings.Contains(dir, unknown) {
			s.env["OLDPWD"], s.dir = s.dir, dir
		} else if args[len(args)-1] == "-" {
			s.dir = path.Clean(s.env["OLDPWD"])
		}
	case args[0] == "popd":
		s.dir = path.Clean(s.env["OLDPWD"])
	default:
		r.visit(call{s, args, stdin})
	}
}

func (r *shellReader) assign(assigns []*syntax.Assign, s *scope) {
	for _, assign := range assigns {
		if assign.Name != nil && assign.Value != nil {
			s.env[assign.Name.Value] = r.word(assign.Value, s)
		}
	}
}

func (r *shellReader) fields(words []*syntax.Word, s *scope) []string {
	var fields []string
	for _, word := range words {
		value := r.word(word, s)
		if _, splits := word.Parts[0].(*syntax.ParamExp); splits {
			fields = append(fields, strings.Fields(value)...)
		} else {
			fields = append(fields, expandBraces(value)...)
		}
	}
	return fields
}

// expandBraces expands {a,b} in a path, as bash and the runners' own globs do.
func expandBraces(word string) []string {
	before, rest, _ := strings.Cut(word, "{")
	choices, after, closed := strings.Cut(rest, "}")
	if !closed || !strings.Contains(choices, ",") || strings.ContainsAny(word, " \n") || strings.Count(word, ",") > 12 {
		return []string{word}
	}
	var all []string
	for choice := range strings.SplitSeq(choices, ",") {
		all = append(all, expandBraces(before+choice+after)...)
	}
	return all
}

func (r *shellReader) word(word *syntax.Word, s *scope) string {
	if word == nil {
		return ""
	}
	return r.parts(word.Parts, s)
}

func (r *shellReader) parts(parts []syntax.WordPart, s *scope) string {
	const longest = 1 << 16
	var value strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			value.WriteString(strings.NewReplacer(`\\`, `\`, `\ `, " ", `\"`, `"`, `\$`, "$").Replace(part.Value))
		case *syntax.SglQuoted:
			value.WriteString(part.Value)
		case *syntax.DblQuoted:
			value.WriteString(r.parts(part.Parts, s))
		case *syntax.ParamExp:
			value.WriteString(r.parameter(part, s))
		case *syntax.CmdSubst:
			value.WriteString(r.substitution(part.Stmts, s))
		case *syntax.ProcSubst:
			value.WriteString(r.substitution(part.Stmts, s))
		default:
			value.WriteString(unknown)
		}
	}
	if value.Len() > longest {
		return unknown
	}
	return value.String()
}

func (r *shellReader) parameter(p *syntax.ParamExp, s *scope) string {
	if p.Param == nil {
		return unknown
	}
	value, isSet := s.env[p.Param.Value]
	switch {
	case p.Param.Value == "PWD":
		return path.Join(top, s.dir)
	case p.Param.Value == "BASH_SOURCE":
		value = s.env["0"]
	case !isSet:
		value = unknown
	}
	if p.Exp == nil {
		return value
	}
	switch operand := r.word(p.Exp.Word, s); p.Exp.Op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if !isSet {
			return operand
		}
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		switch operand {
		case "/*":
			return path.Dir(value)
		case ".*":
			return strings.TrimSuffix(value, path.Ext(value))
		}
		return strings.TrimSuffix(value, operand)
	}
	return value
}

// substitution reads the commands in $(...). It knows the output of those with which scripts find their own folder.
func (r *shellReader) substitution(list []*syntax.Stmt, s *scope) string {
	inner, output, visit := s.child(), unknown, r.visit
	inner.compared = true
	r.visit = func(c call) {
		switch last := c.args[len(c.args)-1]; {
		case c.scope != inner:
		case c.args[0] == "dirname" && !strings.Contains(last, unknown):
			output = path.Dir(last)
		case c.args[0] == "pwd":
			output = path.Join(top, c.dir)
		case last == "--show-toplevel":
			output = top
		case oneOf(c.args[0], "realpath readlink ls which"):
			output = last
		default:
			output = unknown
		}
		visit(c)
	}
	r.statements(list, inner)
	r.visit = visit
	return output
}
