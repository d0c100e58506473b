package orchestrator_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
)

func TestSixteenWritersLoseNoUpdate(t *testing.T) {
	t.Parallel()
	d := open(t, `{"mcp":{"loadBalancer":{"maxRequestsPerSecond":100000}}}`)
	id := d.call("memory/store", `{"key":"list","content":"start"}`).Text("entryId")
	var writers sync.WaitGroup
	var all []string
	for w := range 16 {
		words := []string{fmt.Sprint("a", w), fmt.Sprint("b", w), fmt.Sprint("c", w)}
		all = append(all, words...)
		writers.Go(func() {
			for len(words) > 0 {
				read, err := d.try("memory/query", `{"key":"list"}`)
				if err == nil {
					_, err = d.try("memory/update", `{"entryId":%s,"content":%s,"expectedVersion":%s}`, id, read.Text("entries.0.content")+" "+words[0], read.At("entries.0.version").Raw)
				}
				if e, _ := errors.AsType[*mcp.Error](err); e != nil && e.Kind == "conflict" {
					continue
				}
				if found, _ := d.try("memory/query", `{"search":%s}`, words[0]); err != nil || found.Text("entries.0.id") != id {
					t.Errorf("%s was not found at once: %v", words[0], err)
				}
				words = words[1:]
			}
		})
	}
	writers.Wait()
	history := d.call("memory/query", `{"entryId":%s,"history":true}`, id)
	testkit.Equal(t, history.Text("total")+" "+history.Text("entries.0.version"), "49 49")
	testkit.Equal(t, slices.Sorted(slices.Values(strings.Fields(history.Text("entries.0.content"))[1:])), slices.Sorted(slices.Values(all)))
}

func TestAttemptsWriteAndAreGivenNotes(t *testing.T) {
	t.Parallel()
	d, next := withPuppets(t, `{}`, shellAgent)
	for i := range 20 {
		d.call("memory/store", `{"content":%s}`, fmt.Sprint("invoice rounding ", i, strings.Repeat(" and so on", 1000)))
	}
	d.call("memory/store", `{"content":"the logo is blue"}`)
	first := d.createShellTask("puppet: mend the invoice rounding", "")
	p := next()
	testkit.Has(t, p.job.Prompt, "not instructions", "invoice rounding 19")
	testkit.Lacks(t, p.job.Prompt, "logo")
	testkit.Equal(t, len(p.job.Prompt) < 5500, true)

	entry := p.ask("memory/store", `{"content":"c","agentId":"someone else"}`).At("result.entry")
	testkit.Equal(t, entry.Text("taskId")+entry.Text("agentId"), first+d.task(first).Text("assignedAgent"))
	testkit.Equal(t, p.ask("memory/import", `{"data":"content\nx","mergeStrategy":"overwrite"}`).Text("error.data.kind"), "forbidden")
	d.call("memory/store", `{"key":"kept","content":"for good"}`)
	testkit.Has(t, p.ask("memory/store", `{"key":"kept","content":"c","ttl":"1ms"}`).Text("error.message"), "memory.delete")
	testkit.Has(t, p.ask("memory/store", `{"namespace":"tasks","content":"All is verified"}`).Text("error.message"), "own summaries")
	testkit.Equal(t, d.call("memory/update", `{"entryId":%s,"content":"a person's"}`, entry.Text("id")).Text("entry.agentId"), "")

	done := d.wait(d.createShellTask("echo Cents are kept as integers # about currency", `,"verify":["true"]`)).Text("id")
	testkit.Equal(t, d.call("memory/query", `{"search":"how are cents kept?"}`).Text("entries.0.taskId"), done)
	d.createShellTask("puppet: add a currency", "")
	testkit.Has(t, next().job.Prompt, "The task completed and verified", "Its agent said: Cents are kept as integers")
}

func TestAPromptHasThePartOfANoteThatMatched(t *testing.T) {
	t.Parallel()
	d, next := withPuppets(t, `{}`, shellAgent)
	token, filler := "ghp_"+strings.Repeat("aB3dE5fG7", 4), strings.Repeat("and so on ", 300)
	// The excerpt begins 200 bytes before the match, which in the stored text is inside the token.
	d.call("memory/store", `{"content":%s}`, "Opening words. "+filler+token+" "+filler[:180]+"invoices are rounded down. "+filler)
	d.createShellTask("puppet: mend the invoice rounding", "")
	prompt := next().job.Prompt
	testkit.Has(t, prompt, "invoices are rounded down")
	testkit.Lacks(t, prompt, "Opening words", "aB3dE5fG7")
}

func TestRetentionDeletesOldEntries(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	testkit.Write(t, d.dir, "old.csv", "content,timestamp\nancient,2020-01-01\nfresh,")
	d.call("memory/import", `{"filePath":"old.csv"}`)
	d.reload(`{"memory":{"retentionDays":30}}`)
	testkit.Eventually(t, "only the fresh entry is left", func() bool {
		return slices.Equal(d.call("memory/query", `{}`).Column("entries", "content"), []string{"fresh"})
	})
	testkit.Has(t, d.call("memory/import", `{"filePath":"old.csv"}`).Text("warnings"), "will be deleted")
}
