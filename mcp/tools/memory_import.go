package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/memory/importer"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

// ImportInput is the input of memory/import.
type ImportInput struct {
	FilePath      string `json:"filePath,omitempty" jsonschema:"A file, from the project root"`
	Data          string `json:"data,omitempty" jsonschema:"Or its text"`
	Format        string `json:"format,omitempty" enum:"json,csv" jsonschema:"Default: as it looks"`
	MergeStrategy string `json:"mergeStrategy,omitempty" enum:"skip,overwrite,version" jsonschema:"For a taken key or id (default skip)"`
}

// ImportResult is its result.
type ImportResult struct {
	memorydb.ImportCounts
	warningList
}

func (ts *MemoryTools) memoryImport() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "memory/import", Title: "Import into the memory", Permission: "memory.write", Effect: pipeline.Removes,
		Description: "Add entries from JSON or CSV. Use it to load an export.",
		Returns:     "counts of rows.",
		Errors:      "invalid, naming each bad line, with nothing imported; not_found.",
		Example:     `{"data":"key,content\nport,It is 8080"}`,
	}, func(ctx context.Context, in ImportInput) (ImportResult, error) {
		caller := auth.From(ctx)
		if in.MergeStrategy == "overwrite" {
			if err := caller.Require("memory.delete", "overwrite, which deletes versions,"); err != nil {
				return ImportResult{}, err
			}
		}
		source, err := ts.importSource(ctx, in)
		if err != nil {
			return ImportResult{}, err
		}
		defer source.Close()
		file, err := importer.Read(ctx, source, in.Format)
		if err != nil {
			return ImportResult{}, err
		}
		defer file.Close()
		if days := ts.Settings.Get().Memory.RetentionDays; days > 0 && file.Oldest.Before(time.Now().AddDate(0, 0, -days)) {
			file.Warnings = append(file.Warnings, fmt.Sprintf("rows that are older than memory.retentionDays (%d) will be deleted", days))
		}
		done, err := file.Import(ctx, ts.DB, in.MergeStrategy, authorOf(caller))
		if err != nil {
			err = fmt.Errorf("after %d of %d rows: %w", done.Imported+done.Skipped+done.Updated, file.Rows, err)
		}
		return ImportResult{done, newWarnings(file.Warnings...)}, err
	})
}

func (ts *MemoryTools) importSource(ctx context.Context, in ImportInput) (io.ReadCloser, error) {
	if (in.FilePath == "") == (in.Data == "") {
		return nil, fault.New(fault.Invalid, "give exactly one of filePath and data")
	} else if in.Data != "" {
		return io.NopCloser(strings.NewReader(in.Data)), nil
	}
	path, err := ts.Paths.resolve(ctx, "filePath", in.FilePath)
	if err != nil {
		return nil, err
	}
	file, _, err := importer.Open(path)
	taskID := auth.From(ctx).TaskID
	if err != nil || taskID == "" {
		return file, err
	}
	secrets, err := secretsOf(ctx, ts.DB, ts.Rules, taskID)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return maskedFile(file, secrets), nil
}
