package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

func (a *app) memory() *cobra.Command {
	return group("memory", "Search and change the memory that agents share", a.queryMemory(), a.storeEntry(), a.updateEntry(), a.deleteEntry(), a.exportMemory(), a.importMemory())
}

func (a *app) queryMemory() *cobra.Command {
	in := memorydb.Query{Page: store.Page{Limit: 10}}
	command := methodCommand[memorydb.Query, tools.EntryList]{
		use: "query [QUESTION]", aliases: []string{"search", "list"}, short: "Search the memory, or list its newest entries", method: "memory/query", args: cobra.ArbitraryArgs,
		example: `  claude-flow memory query "why does the parser reject tabs?"
  claude-flow memory query --entry-id 4HX9TB`,
		input: &in, positional: []string{"search"},
		parseArgs: func(in *memorydb.Query, args []string) error { in.Search = strings.Join(args, " "); return nil },
		jsonValue: func(out tools.EntryList) any { return out.Entries },
		print: func(out tools.EntryList) {
			if in.EntryID+in.Key != "" && len(out.Entries) == 1 {
				printEntry(out.Entries[0])
				return
			}
			t := newTable("ID", "TYPE", "KEY", "CONTENT", "STORED")
			for _, e := range out.Entries {
				key := cell{text: cmp.Or(e.Key, "-")}
				if e.Key == e.TaskID {
					key = shortID(e.TaskID)
				}
				t.add(shortID(e.ID), e.Type, key, e.Content, relativeTime(e.Timestamp))
			}
			t.list("No entry was found.")
		},
	}.build(a)
	command.Flag("limit").Usage = "how many" // the method's description names its own default, which is higher
	return command
}

func printEntry(e *memory.Entry) {
	say("%s  %s", bold.of(cmp.Or(e.Key, e.Type)), faint.of(e.ID))
	printField("Type", e.Type)
	printField("Namespace", e.Namespace)
	printField("Tags", strings.Join(e.Tags, ", "))
	printField("Stored", fmt.Sprintf("%s, as version %d", relativeTime(e.Timestamp), e.Version))
	printBlock("Content", e.Content)
	printBlock("Context", string(e.Context))
}

type entryResult struct {
	Entry memory.Entry `json:"entry"`
}

func entryOf(out entryResult) any { return out.Entry }

func (a *app) storeEntry() *cobra.Command {
	return methodCommand[memory.Spec, entryResult]{
		use: `store "CONTENT" | @FILE | -`, short: "Remember something for every agent, and print its id", method: "memory/store", args: cobra.MinimumNArgs(1),
		example: `  claude-flow memory store "the parser rejects tabs in keys" --type insight --tags parser`, positional: []string{"content"}, jsonValue: entryOf,
		parseArgs: func(in *memory.Spec, args []string) (err error) {
			if len(args) > 1 && in.Key == "" { // other programs take KEY TEXT
				return errors.New(`give the content as one argument in quotes, and a key with --key, as in: memory store "TEXT" --key KEY`)
			}
			in.Content, err = readText(args)
			return err
		},
		print: func(out entryResult) { say("%s", out.Entry.ID) },
	}.build(a)
}

func (a *app) updateEntry() *cobra.Command {
	return methodCommand[memorydb.Revision, entryResult]{
		use: `update ID ["CONTENT" | @FILE | -]`, short: "Store the next version of an entry", method: "memory/update", args: cobra.MinimumNArgs(1), complete: byPosition(a.entryIDs()),
		example: `  claude-flow memory update 4HX9TB "tabs work now"`, positional: []string{"entryId", "content"}, jsonValue: entryOf,
		parseArgs: func(in *memorydb.Revision, args []string) (err error) {
			in.EntryID = args[0]
			in.Content, err = readText(args[1:])
			return err
		},
		print: func(out entryResult) {
			say("%s is at version %d", shortID(out.Entry.ID), out.Entry.Version)
		},
	}.build(a)
}

func (a *app) deleteEntry() *cobra.Command {
	return methodCommand[tools.EntryRef, tools.EntryRef]{
		use: "delete ID", short: "Forget an entry and all its versions", method: "memory/delete", complete: byPosition(a.entryIDs()),
		example: "  claude-flow memory delete 4HX9TB", positional: []string{"entryId"},
		print: func(out tools.EntryRef) { say("%s deleted", shortID(out.EntryID)) },
	}.build(a)
}
