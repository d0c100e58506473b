package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime/pprof"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/orchestrator"
)

// serveCommand makes this program one of the servers, in its working folder, until SIGTERM.
const serveCommand = "serve"

const (
	daemonRole = "daemon"
	echoRole   = "echo"
	sdkRole    = "go-sdk"
	commitRole = "commits"
	riverRole  = "river"
)

func serve(ctx context.Context, role string, args []string) error {
	var arg string
	if len(args) > 0 {
		arg = args[0]
	}
	switch role {
	case daemonRole:
		return serveDaemon(ctx, arg)
	case echoRole:
		return listen(ctx, rpcHandler(func(_ context.Context, _ string, params json.RawMessage) (any, error) { return params, nil }))
	case sdkRole:
		return listen(ctx, sdkHandler())
	case commitRole:
		return serveCommits(ctx)
	case riverRole:
		return serveRiver(ctx, arg)
	}
	return fmt.Errorf("there is no server %q", role)
}

func serveDaemon(ctx context.Context, profile string) error {
	if profile != "" {
		file, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	daemon, err := orchestrator.Open(ctx, orchestrator.Options{Listen: true, Runtimes: map[string]agents.Runtime{
		noopRuntime: agents.RuntimeFunc(func(context.Context, agents.Job) (agents.Result, error) { return agents.Result{}, nil }),
		stampRuntime: agents.RuntimeFunc(func(_ context.Context, job agents.Job) (agents.Result, error) {
			printStartTime(job.TaskID)
			return agents.Result{}, nil
		}),
	}})
	if err != nil {
		return err
	}
	<-ctx.Done()
	return daemon.Close(ctx)
}

// listen serves on a free port of loopback, and prints its address.
func listen(ctx context.Context, handler http.Handler) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	fmt.Println(listener.Addr())
	if err := http.Serve(listener, handler); ctx.Err() == nil {
		return err
	}
	return nil
}

// rpcHandler is the least that answers JSON-RPC.
type rpcHandler func(ctx context.Context, method string, params json.RawMessage) (any, error)

func (h rpcHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var in struct {
		ID, Params json.RawMessage
		Method     string
	}
	var result any
	err := json.NewDecoder(r.Body).Decode(&in)
	if err == nil {
		// A context that can end would make the SQLite driver start a goroutine for each statement.
		result, err = h(context.Background(), in.Method, in.Params)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(struct { // the client checks what it gets
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Result  any             `json:"result"`
	}{"2.0", in.ID, result})
}

// sdkHandler has the SDK's defaults, and one tool with an answer like that of our systemInfo.
func sdkHandler() http.Handler {
	type info struct {
		Name           string   `json:"name"`
		Version        string   `json:"version"`
		Platform       string   `json:"platform"`
		Root           string   `json:"root"`
		Runtimes       []string `json:"runtimes"`
		DefaultRuntime string   `json:"defaultRuntime"`
	}
	root, _ := os.Getwd()
	answer := info{"bare", "1.0.0", "linux/amd64", root, []string{"claude", "codex", "gemini", "opencode", sleepRuntime}, externalRuntime}
	server := sdk.NewServer(&sdk.Implementation{Name: answer.Name, Version: answer.Version}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "systemInfo"}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, info, error) {
		return nil, answer, nil
	})
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
}
