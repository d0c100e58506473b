package codex

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/internal/version"
)

const noSandbox = "danger-full-access"

var (
	threadIDPattern = text.LazyRegexp(`^\w[\w-]*$`)
	// instructionFiles are the names that Codex looks for in a project that it trusts.
	instructionFiles = []string{"AGENTS.md", "AGENTS.override.md"}
	// localModels are the models that --oss uses if none is named, by provider.
	localModels = map[string]string{"ollama": "gpt-oss:20b", "lmstudio": "openai/gpt-oss-20b"}
)

// threadID returns the thread of a stored conversation, or "". Earlier releases stored token counts after it.
func threadID(conversation string) string {
	if id, _, _ := strings.Cut(conversation, " "); threadIDPattern().MatchString(id) {
		return id
	}
	return ""
}

// setup is what a session needs of the user's settings.
type setup struct {
	flags   userFlags
	profile profile
	apiKey  string
}

// open signs in, resumes or starts the thread, and returns the input of its first turn.
func (s *session) open(ctx context.Context, setup setup) ([]userInput, error) {
	if err := s.call(ctx, "initialize", initializeParams{clientInfo{Name: "claude-flow", Version: version.String()}}, nil); err != nil {
		return nil, err
	}
	s.server.send(&jsonrpc.Message{Method: "initialized"})
	var read configResponse
	if err := s.call(ctx, "config/read", struct{}{}, &read); err != nil {
		return nil, err
	}
	if setup.apiKey != "" {
		s.signIn(ctx, setup.apiKey, read.Config)
	}
	params, err := setup.threadParams(s.job, read.Config)
	if err != nil {
		return nil, err
	}
	instructions := driver.Instructions(ctx, s.job.Dir, instructionFiles, driver.ClaudeFiles)
	params.Instructions = s.job.SystemPrompt + driver.Briefing + instructions
	opened, err := s.openThread(ctx, params)
	if err != nil {
		return nil, err
	}
	s.thread = opened.Thread.ID
	s.job.Report(agents.Progress{Conversation: s.thread})

	var input []userInput
	// A resumed thread keeps the developer's instructions that it began with. Those of `codex exec` lack the repository's,
	// which Codex gave the model itself, and now withdraws.
	if string(opened.Thread.Source) == `"exec"` && instructions != "" {
		input = append(input, textInput(instructions))
	}
	for _, image := range setup.flags.images {
		input = append(input, userInput{Type: "localImage", Path: inDir(s.job.Dir, image)})
	}
	return append(input, textInput(s.job.Prompt)), nil
}

func (s *session) openThread(ctx context.Context, params threadParams) (opened threadResponse, err error) {
	if id := threadID(s.job.Conversation); id != "" {
		resume := params
		resume.ThreadID, resume.ExcludeTurns = id, true
		if err = s.call(ctx, "thread/resume", resume, &opened); !isRefusal(err) {
			return opened, err
		}
		fmt.Fprintln(s.job.Log, driver.ResumeFailed)
	}
	err = s.call(ctx, "thread/start", params, &opened)
	return opened, err
}

func (s setup) threadParams(job agents.Job, config effectiveConfig) (threadParams, error) {
	flags := s.flags
	params := threadParams{
		Dir: job.Dir, Model: cmp.Or(job.Model, flags.model), Sandbox: cmp.Or(flags.sandbox, noSandbox),
		Approval: "never", Reviewer: "user", Config: s.profile,
	}
	if job.Ask != nil {
		params.Approval = "untrusted" // it asks before each command and each edit
	} else if flags.autoReview {
		params.Approval, params.Reviewer = "on-request", "auto_review"
	}
	if flags.trustHooks {
		params.Config["bypass_hook_trust"] = true
	}
	if flags.writable != nil {
		var roots []string
		for _, dir := range flags.writable {
			roots = append(roots, inDir(job.Dir, dir))
		}
		params.Config["sandbox_workspace_write.writable_roots"] = roots
	}
	if flags.oss {
		if params.Provider = cmp.Or(flags.localProvider, config.LocalProvider); params.Provider == "" {
			return params, runtimeError("--oss needs --local-provider, or oss_provider in its config.toml")
		}
		params.Model = cmp.Or(params.Model, localModels[params.Provider])
	} else if job.Conversation != "" { // unless a provider is named, a resumed thread keeps its model whatever the settings now say
		ofProfile, _ := s.profile["model_provider"].(string)
		params.Provider = cmp.Or(ofProfile, config.Provider, "openai")
	}
	return params, nil
}

func inDir(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
