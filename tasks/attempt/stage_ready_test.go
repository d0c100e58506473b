package attempt_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
)

func inFolder(directory string, request attempt.Request) attempt.Request {
	request.Task.Directory = directory
	return request
}

func TestACommandAndItsChecksRunInTheTasksDirectory(t *testing.T) {
	s := newShell(t, "top", "", "services/api/api", "", "web/web", "")
	request := inFolder("services/api", inWorktree("touch made", "test -e api -a -e made"))
	request.Setup = []string{"test -e top"}
	request.Task.Changes = s.passes(request).Changes
	testkit.Equal(t, request.Task.Changes.Files, []string{"services/api/made"})
	request.Phase = attempt.Merge
	s.passes(request)

	s.passes(inFolder("services/api", command("test -e api", "test -e api")))

	request = inFolder("services/api", byAgent(inWorktree("test -e web", "test -e api")))
	request.WorkDir = "web"
	s.passes(request)
	testkit.Has(t, s.prompts[0], "the project's folder services/api", "run in that folder")

	request = inFolder("untracked", byAgent(inWorktree("true", "test -e top")))
	request.DefaultVerify = true
	s.passes(request)
	testkit.Has(t, s.prompts[1], "run in your working directory")
}

func TestAMissingDirectoryNeverFallsBackToTheTop(t *testing.T) {
	s := newShell(t, "top", "", "api/api", "")
	testkit.Write(t, s.root, "untracked/file", "")
	s.fails(inFolder("untracked", byAgent(inWorktree("true", "true"))), tasks.KindRuntime, "untracked, which is not a folder in its worktree", "commit a file")
	s.fails(inFolder("top", command("true")), tasks.KindRuntime, "top, which is not a folder")
	elsewhere := inFolder("api", byAgent(command("true", "true")))
	elsewhere.WorkDir = t.TempDir()
	s.fails(elsewhere, tasks.KindRuntime, "its agent works outside the project")
	testkit.Equal(t, s.prompts, nil)

	s.fails(inFolder("api", byAgent(inWorktree("rm -r api; ln -s '"+s.root+"/api' api", "true"))), tasks.KindVerify, "the work must keep it")
	request := inFolder("api", byAgent(inWorktree("rm -r api", "true")))
	request.Task.Changes = s.fails(request, tasks.KindVerify, "the work must keep it").Changes
	request.Agent.SystemPrompt = "mkdir api; touch api/again"
	s.passes(request)
}

func TestAMissingProgramIsNamed(t *testing.T) {
	s := newShell(t, "Makefile", "test:\n\tno-such-linter .\n", "check.sh", "#!/usr/bin/env no-such-shell\n")
	testkit.Program(t, "make")
	const advice = " is not in the daemon's PATH"
	s.fails(byAgent(inWorktree("true", "no-such-runner -q")), tasks.KindRuntime, "no-such-runner"+advice, "claude-flow restart")
	request := byAgent(inWorktree("true"))
	request.Setup = []string{"no-such-installer ci"}
	s.fails(request, tasks.KindRuntime, "no-such-installer"+advice)
	testkit.Equal(t, s.prompts, nil)

	s.fails(byAgent(inWorktree("touch a", "make test")), tasks.KindVerify, "no-such-linter"+advice)
	s.fails(byAgent(inWorktree("touch a", "cd . && ./check.sh")), tasks.KindVerify, "no-such-shell"+advice)

	ownMistake := s.fails(byAgent(inWorktree("sed -i s/no-such-linter/typo/ Makefile", "make test")), tasks.KindVerify)
	testkit.Lacks(t, ownMistake.Error.Message, advice)
	testkit.Equal(t, ownMistake.Kind, attempt.Held) // that check fails on the base too
}
