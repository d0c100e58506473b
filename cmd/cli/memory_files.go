package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/memory/importer"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

// formatByExtension gives the default format of an export.
var formatByExtension = map[string]string{".json": "json", ".csv": "csv", ".md": "markdown"}

func (a *app) exportMemory() *cobra.Command {
	var s memorydb.ExportRequest
	command := &cobra.Command{
		Use: "export [FILE]", Short: "Write every entry and version to a file, or to stdout",
		Long: `Write every entry and version to a file, or to stdout.

JSON and CSV can be imported again without loss, except that secrets are masked.
The export is read in pages, so it is not a snapshot if others write meanwhile.
In CSV, a cell that looks like a formula gets a leading ', which an import removes.`,
		Example: "  claude-flow memory export notes.csv", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			path := strings.Join(args, "")
			ext := strings.ToLower(filepath.Ext(path))
			s.Format = cmp.Or(s.Format, formatByExtension[ext], "json")
			if !slices.Contains([]string{"json", "csv", "markdown"}, s.Format) {
				return usagef("--format must be json, csv or markdown")
			}
			if !command.Flags().Changed("format") && slices.Contains([]string{".jsonl", ".ndjson", ".tsv", ".xlsx", ".yaml"}, ext) {
				return usagef("an export cannot be %s; end the name in .json, .csv or .md", ext)
			}
			return a.withClient(command.Context(), true, func(client *mcp.Client) error {
				if path == "" || path == "-" {
					_, err := export(command.Context(), client, s, documentWriter(), &progress{})
					return err
				}
				return document.Replace(path, 0o600, func(out io.Writer) error {
					bar := newProgress()
					count, err := export(command.Context(), client, s, out, bar)
					bar.clear()
					if err == nil {
						note("Exported %d entries and versions to %s.", count, path)
					}
					return err
				})
			})
		},
	}
	command.Flags().StringVar(&s.Format, "format", "", "json, csv or markdown (default: by the file's ending, else json)")
	bindFields(command, &s.Filter)
	return command
}

// export joins the pages into one document.
func export(ctx context.Context, client caller, s memorydb.ExportRequest, out io.Writer, bar *progress) (count int, err error) {
	var all struct {
		Total int64 `json:"total"`
	}
	if err := client.Call(ctx, "memory/query", memorydb.Query{Filter: s.Filter, History: true, Page: store.Page{Limit: 1}}, &all); err != nil {
		return 0, err
	}
	for first := true; first || s.Cursor != ""; first = false {
		var page memorydb.ExportPage
		if err := client.Call(ctx, "memory/export", s, &page); err != nil {
			return count, noRetry{err}
		}
		if s.Format == "json" && page.Cursor != "" {
			page.Data = strings.TrimSuffix(page.Data, "\n]\n")
		}
		if s.Format == "json" && !first {
			page.Data = strings.Repeat(",", min(1, page.Count)) + page.Data[1:]
		} else if s.Format == "csv" && !first {
			_, page.Data, _ = strings.Cut(page.Data, "\n")
		}
		if _, err := io.WriteString(out, page.Data); err != nil {
			return count, err
		}
		count += page.Count
		s.Cursor = page.Cursor
		bar.show("Exporting", int64(count), all.Total)
	}
	return count, nil
}

func (a *app) importMemory() *cobra.Command {
	var in tools.ImportInput
	command := &cobra.Command{
		Use: "import FILE | -", Short: "Add the entries in a JSON, JSON Lines or CSV file",
		Long: `Add the entries in a JSON, JSON Lines or CSV file of up to 1 GiB, in UTF-8 or UTF-16.

Only the field content (or value) is required. Unknown fields are kept in the entry's context.
A time is a date, in UTC unless it has a zone, or milliseconds since 1970.
If any row is invalid, its line is named and nothing is imported. If an import is interrupted,
run it again: rows that have an id or a key are not duplicated.

--merge-strategy decides what happens to a row whose key or id already exists:
  skip       leave the row out
  overwrite  delete the entry and its versions, and store the row
  version    store the row as the entry's next version
A row with an entry's own id and a later version is always added.`,
		Example: "  claude-flow memory import notes.csv --merge-strategy version", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if !slices.Contains([]string{"skip", "overwrite", "version"}, in.MergeStrategy) || !slices.Contains([]string{"", "json", "csv"}, in.Format) {
				return usagef("--merge-strategy must be skip, overwrite or version, and --format json or csv")
			}
			done, err := a.importFile(command.Context(), args[0], in)
			if err != nil {
				return err
			}
			warn(done.Warnings...)
			if a.json {
				return printJSON(done.ImportCounts)
			}
			say("%d imported, %d updated, %d skipped", done.Imported, done.Updated, done.Skipped)
			if done.Differing > 0 {
				warn(fmt.Sprintf("%d of the skipped rows differ from what has their key or id; --merge-strategy version would add them", done.Differing))
			}
			return nil
		},
	}
	command.Flags().StringVar(&in.Format, "format", "", "json or csv (default: as it looks)")
	command.Flags().StringVar(&in.MergeStrategy, "merge-strategy", "skip", "skip, overwrite or version, for a key or id that is taken")
	return command
}

// importFile checks the whole file here and sends it in batches, so the daemon need not be on this machine.
func (a *app) importFile(ctx context.Context, path string, in tools.ImportInput) (done tools.ImportResult, err error) {
	source, size := os.Stdin, int64(0)
	bar := newProgress()
	defer bar.clear()
	if path != "-" {
		if source, size, err = importer.Open(path); err != nil {
			return done, err
		}
		defer source.Close()
	}
	file, err := importer.Read(ctx, io.TeeReader(source, bar.counter("Checking", size)), in.Format)
	if err != nil {
		return done, err
	}
	defer file.Close()
	in.Format = "json"
	done.Warnings = file.Warnings
	sent := 0
	err = a.withClient(ctx, true, func(client *mcp.Client) error {
		return file.Batches(func(lines []byte, rows int) error {
			var batch tools.ImportResult
			in.Data = string(lines)
			if err := client.Call(ctx, "memory/import", in, &batch); err != nil && sent > 0 {
				return noRetry{fmt.Errorf("after %d of %d rows: %w", sent, file.Rows, err)}
			} else if err != nil {
				return err
			}
			done.ImportCounts = done.Plus(batch.ImportCounts)
			done.Warnings = slices.Compact(append(done.Warnings, batch.Warnings...))
			sent += rows
			bar.show("Importing", int64(sent), int64(file.Rows))
			return nil
		})
	})
	return done, err
}
