package orchestrator_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// upstream returns the line of mcp-servers.yaml for a server that is this test program.
func upstream(id, fields string, quirks ...string) string {
	self, _ := os.Executable()
	return fmt.Sprintf("  - {id: %s, command: %q, args: [upstream, %s]%s}\n", id, self, strings.Join(append([]string{id}, quirks...), ", "), fields)
}

func serveUpstream(id string, quirks []string) {
	fmt.Fprintln(os.Stderr, "started with", os.Getenv("API_TOKEN"))
	record(id+".pids", os.Getpid())
	if slices.Contains(quirks, "banner") {
		fmt.Println("Welcome!\n{\"level\":\"info\"}")
	} else if slices.Contains(quirks, "hang") {
		time.Sleep(time.Hour)
	} else if slices.Contains(quirks, "late") {
		for _, err := os.Stat("gate"); err != nil; _, err = os.Stat("gate") {
			<-time.After(10 * time.Millisecond)
		}
	}
	_ = newUpstream(id).Run(context.Background(), &sdk.StdioTransport{})
	os.Exit(0)
}

// record adds a line to a file in the project, and returns how many it has.
func record(name string, line any) int {
	before, _ := os.ReadFile(name)
	_ = os.WriteFile(name, fmt.Appendln(before, line), 0o600)
	return strings.Count(string(before), "\n") + 1
}

func newUpstream(id string) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: id, Version: "1"}, nil)
	add := func(name string, readOnly bool, do func(context.Context, *sdk.CallToolRequest)) {
		tool := &sdk.Tool{Name: name, Description: "Does " + name, InputSchema: params(`{"type":"object"}`), Annotations: &sdk.ToolAnnotations{ReadOnlyHint: readOnly}}
		server.AddTool(tool, func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			do(ctx, r)
			return &sdk.CallToolResult{StructuredContent: r.Params.Arguments, Content: []sdk.Content{
				&sdk.TextContent{Text: id + " " + name}, &sdk.ImageContent{MIMEType: "image/png", Data: []byte("png")},
			}}, nil
		})
	}
	nothing := func(context.Context, *sdk.CallToolRequest) {}
	crashOnce := func(_ context.Context, r *sdk.CallToolRequest) {
		if record(r.Params.Name, "ran") == 1 {
			fmt.Fprintln(os.Stderr, "out of memory")
			os.Exit(3)
		}
	}
	add("echo", true, nothing)
	add("tasksList", true, nothing)
	add("crash", false, crashOnce)
	add("peek", true, crashOnce)
	add("pay", false, func(_ context.Context, r *sdk.CallToolRequest) { record("paid", string(r.Params.Arguments)) })
	add("grow", false, func(context.Context, *sdk.CallToolRequest) {
		for i := range 30 {
			add(fmt.Sprint("fruit_", i), true, nothing)
		}
	})
	add("slow", false, func(ctx context.Context, r *sdk.CallToolRequest) {
		record("slow", "began")
		_ = r.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1, Total: 4, Message: "a quarter"})
		for _, err := os.Stat("gate"); err != nil; _, err = os.Stat("gate") {
			select {
			case <-ctx.Done():
				record("slow", "cancelled")
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	return server
}

// writeAndReload writes one of the gateway's files, and reloads it.
func (d *daemon) writeAndReload(name, content string) value {
	d.t.Helper()
	testkit.Write(d.t, d.dir, ".claude-flow/"+name, content)
	return d.call("config/reload", `{}`)
}

// callTool calls a tool as an MCP client would.
func (d *daemon) callTool(name, arguments string) value {
	result, err := d.try("tools/call", `{"name":%s,"arguments":`+arguments+`}`, name)
	if err != nil {
		return value{Raw: params(`{"content":[{"text":%s}]}`, err.Error())}
	}
	return result
}

// toolText returns the text that a tool answers with.
func (d *daemon) toolText(name string) string { return d.callTool(name, `{}`).Text("content.0.text") }

// callToolAsync calls a tool in the background.
func (d *daemon) callToolAsync(name, arguments string) <-chan value {
	result := make(chan value, 1)
	go func() { result <- d.callTool(name, arguments) }()
	return result
}

func (d *daemon) awaitFile(name, content string) {
	d.t.Helper()
	testkit.Eventually(d.t, name+" has "+content, func() bool {
		data, _ := os.ReadFile(d.dir + "/" + name)
		return strings.Contains(string(data), content)
	})
}

func (d *daemon) toolNames() string {
	return " " + strings.Join(d.call("tools/list", `{}`).Column("tools", "name"), " ") + " "
}

// awaitApproval waits for an approval, and returns the newest.
func (d *daemon) awaitApproval() (approval value) {
	d.t.Helper()
	testkit.Eventually(d.t, "an approval is pending", func() bool {
		approval = d.call("approvals/list", `{"status":"pending"}`).At("approvals.0")
		return approval.Text("id") != ""
	})
	return approval
}

func (d *daemon) decide(allow bool) {
	d.t.Helper()
	d.call("approvals/decide", `{"approvalId":%s,"allow":%s,"reason":"as I see it"}`, d.awaitApproval().Text("id"), allow)
}
