package tools

import (
	"context"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// maxFilePatch is how many bytes of one file's patch are returned.
const maxFilePatch = 1 << 20

type diffInput struct {
	TaskRef
	Path string `json:"path,omitempty" jsonschema:"Only this file, with its patch"`
	store.Page
}

type diffResult struct {
	Base      string              `json:"base" jsonschema:"The branch or commit that the task started from"`
	Commit    string              `json:"commit" jsonschema:"The commit of its work"`
	Files     []checkout.FileDiff `json:"files" jsonschema:"The files, by path"`
	Patch     string              `json:"patch,omitempty" jsonschema:"With path, the file's unified diff"`
	Truncated bool                `json:"truncated,omitempty" jsonschema:"The patch is only the lines of its first megabyte"`
	pageCounts
}

func (ts *TaskTools) tasksDiff() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/diff", Title: "Show a task's changes by file", Permission: "tasks.status", Effect: pipeline.Reads, Unlisted: true,
		Description: "List the files that a task changed, with counts of lines, or return the patch of one.",
		Errors:      "not_found for the task or the path; conflict if the repository lacks its commits.",
		Example:     `{"taskId":"7QK2MD"}`,
	}, func(ctx context.Context, in diffInput) (diffResult, error) {
		task, err := store.View(ctx, ts.DB, func(tx *store.Tx) (*taskdb.Row, error) { return readableTask(ctx, tx, in.TaskID) })
		if err != nil {
			return diffResult{}, err
		}
		out := diffResult{Base: task.Git.Base, Files: []checkout.FileDiff{}}
		if c := task.Changes; c != nil && c.From != c.Commit {
			if err := ts.fetchWork(ctx, task.Task); err != nil {
				return out, err
			}
			if out.Files, err = ts.Repo.DiffFiles(ctx, c.From, c.Commit); err != nil {
				return out, errNoCommits(task.Task, err)
			}
			out.Commit = c.Commit
		}
		secrets, err := secretsOf(ctx, ts.DB, ts.Rules, task.ID)
		if err != nil {
			return out, err
		}
		shown := func(path string) string { return secrets.Mask(strings.ToValidUTF8(path, "\uFFFD")) }
		if in.Path != "" {
			i := slices.IndexFunc(out.Files, func(f checkout.FileDiff) bool { return shown(f.Path) == in.Path })
			if i < 0 {
				return out, fault.New(fault.NotFound, "%q did not change the file %q", task.MaskedLabel(), in.Path)
			}
			patch, err := ts.Repo.FilePatch(ctx, task.Changes.From, out.Commit, out.Files[i])
			if err != nil {
				return out, errNoCommits(task.Task, err)
			}
			out.Files = out.Files[i : i+1]
			out.Patch, out.Truncated = firstLines(secrets.Mask(patch), maxFilePatch)
		}
		out.Total, out.Files = len(out.Files), pageOf(out.Files, in.Offset, in.Size())
		for i, file := range out.Files {
			out.Files[i].Path, out.Files[i].OldPath = shown(file.Path), shown(file.OldPath)
		}
		out.Count = len(out.Files)
		return out, nil
	})
}

// firstLines returns the whole lines that fit in limit bytes, and whether any were left out.
func firstLines(s string, limit int) (string, bool) {
	if len(s) <= limit {
		return s, false
	}
	return s[:strings.LastIndexByte(s[:limit], '\n')+1], true
}

// fetchWork brings a task's commit from the remote, where another machine may have pushed it.
func (ts *TaskTools) fetchWork(ctx context.Context, task tasks.Task) error {
	remote := ts.Settings.Get().Orchestrator.Remote
	if remote == "" {
		return nil
	}
	if err := ts.Repo.Fetch(ctx, remote, task.Changes.Commit); err != nil {
		return errNoCommits(task, err)
	}
	return nil
}

func errNoCommits(task tasks.Task, cause error) error {
	return fault.New(fault.Conflict, "the repository cannot show the commits of %s: %v", task.ID, cause)
}
