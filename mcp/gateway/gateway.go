// Package gateway serves upstream MCP servers and custom tools through the daemon, and reloads them and the policy when their files change.
//
// Changes flow one way. load reads the files, and keeps the last good version of a broken one. reconcile starts
// and stops an upstream for each server, which reconnects by itself. publish then gives the pipeline all the tools
// and rules at once. Start at Gateway; relay.go has the path of one call, sandboxed.go that of an attempt's,
// and remote.go that of an HTTP request. Resources and prompts take the same path as calls; see content.go.
package gateway

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/logs"
)

// connectWait is the longest that a caller waits for a server that is starting.
const connectWait = 10 * time.Second

// Gateway serves a project. Set its exported fields, call Load, and then Start.
type Gateway struct {
	Project  project.Project
	Settings *config.Live
	Trust    *trust.Guard
	Pipeline *pipeline.Pipeline
	Environ  []string
	Log      *zap.Logger
	// Idle, if set, is held while a sign-in waits for a person.
	Idle *idle.Timer
	// Reloaded, if set, is called each time the files have been read again.
	Reloaded func()

	lifetime context.Context
	stop     context.CancelFunc
	work     sync.WaitGroup
	ready    chan struct{} // closed once the servers have been started

	contentChanged chan struct{}
	flows          sync.Map // a server's id → the *oauth.Flow that waits for a person

	loading sync.Mutex // held for the whole of a load
	mu      sync.Mutex // guards the fields below
	files
	upstreams []*upstream
	startedAt time.Time // when servers were last started
}

// Start connects to the servers in the background, and watches the files.
func (g *Gateway) Start(ctx context.Context) {
	g.loading.Lock()
	g.lifetime, g.stop = context.WithCancel(context.WithoutCancel(ctx))
	g.reconcile(nil) // no server runs yet
	g.loading.Unlock()
	close(g.ready)
	g.work.Go(g.watch)
}

// Close ends every server.
func (g *Gateway) Close() {
	g.loading.Lock()
	g.stop()
	g.loading.Unlock()
	g.work.Wait()
}

// restart replaces a server's connection, once its calls have ended.
func (g *Gateway) restart(id string) {
	g.loading.Lock()
	defer g.loading.Unlock()
	if g.lifetime.Err() == nil {
		g.reconcile(func(u *upstream) bool { return u.ID == id })
	}
}

// reconcile starts the servers that are new or changed, and those for which restart is true.
// It stops the ones they replace once their calls have ended. The caller holds g.loading.
func (g *Gateway) reconcile(restart func(*upstream) bool) {
	g.mu.Lock()
	old := g.upstreams
	g.upstreams = nil
	for _, u := range old {
		if s, _ := u.snapshot(); !s.content.isEmpty() { // it may be about to go, or the rules on it may have changed
			defer signal(g.contentChanged)
		}
	}
	for _, s := range g.servers {
		var last connState
		i := slices.IndexFunc(old, func(u *upstream) bool { return u.ID == s.ID })
		if i >= 0 {
			last, _ = old[i].snapshot()
		}
		if i >= 0 && reflect.DeepEqual(old[i].serverConfig, s) && !restart(old[i]) {
			g.upstreams = append(g.upstreams, old[i])
			old = slices.Delete(slices.Clone(old), i, i+1)
			continue
		}
		if i < 0 || old[i].Prefix != s.Prefix {
			last.tools = nil
		}
		g.upstreams = append(g.upstreams, g.launch(s, last.tools))
		g.startedAt = time.Now()
	}
	g.mu.Unlock()
	for _, u := range old {
		g.work.Go(u.stopAfterCalls)
	}
	g.publish()
}

// launch starts a server. It offers its predecessor's tools until it has listed its own.
func (g *Gateway) launch(s serverConfig, tools []*pipeline.Tool) *upstream {
	u, ctx := g.newUpstream(g.lifetime, s)
	u.tools = tools
	file := g.logs().Writer(s.ID, 1)
	u.log = secret.NewWriter(file, u.secrets)
	u.sandboxed = &sandboxed{lifetime: ctx, log: file}
	g.work.Go(func() {
		u.stayConnected(ctx)
		u.account.Close()
		err := u.log.Flush()
		u.sandboxed.wait()
		if err := errors.Join(err, file.Close()); err != nil {
			g.Log.Warn("a server's log is incomplete", zap.String("server", s.ID), zap.Error(err))
		}
	})
	return u
}

// newUpstream returns an instance of a server, and the context to run it in.
func (g *Gateway) newUpstream(lifetime context.Context, s serverConfig) (u *upstream, ctx context.Context) {
	u = &upstream{serverConfig: s, gateway: g, account: g.account(s), changed: make(chan struct{})}
	u.relist, u.relistContent = make(chan struct{}, 1), make(chan struct{}, 1)
	u.state = connecting
	u.breaker = pipeline.NewBreaker(g.Settings, func() { g.Pipeline.Metrics.Count(metrics.BreakerTrip, s.ID+":*") })
	u.secrets = slices.Concat(s.Secrets, s.Credentials, g.Settings.Get().MaskedValues(), secret.FromEnv(g.Environ))
	ctx, u.stop = context.WithCancel(lifetime)
	return u, ctx
}

func (g *Gateway) logs() logs.Folder { return logs.Folder(g.Project.File("servers")) }

func (g *Gateway) all() []*upstream {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.upstreams
}

// current returns the upstream that has replaced u, or else u.
func (g *Gateway) current(u *upstream) *upstream {
	if other, err := g.find(u.ID); err == nil {
		return other
	}
	return u
}

// publish gives the pipeline the tools and rules as they are now, if they have changed.
func (g *Gateway) publish() {
	g.mu.Lock()
	defer g.mu.Unlock()
	tools, up := slices.Clone(g.tools), map[string]bool{}
	for _, u := range g.upstreams {
		s, _ := u.snapshot()
		tools = append(tools, s.tools...)
		up[u.ID] = s.state == connected
	}
	g.Pipeline.Metrics.SetServers(up)
	if g.unpublished || !slices.Equal(tools, g.published) {
		g.Pipeline.SetGatewayTools(tools, g.rules)
	}
	g.published, g.unpublished = tools, false
}

// AwaitServers implements pipeline.Gateway.
func (g *Gateway) AwaitServers(ctx context.Context, done func() bool) {
	if g.ready == nil { // after LoadWithoutStarting
		return
	}
	select {
	case <-g.ready:
	case <-ctx.Done():
	}
	g.mu.Lock()
	ctx, cancel := context.WithDeadline(ctx, g.startedAt.Add(connectWait))
	g.mu.Unlock()
	defer cancel()
	for ctx.Err() == nil {
		_, listed := g.Pipeline.GatewayTools()
		var starting <-chan struct{}
		for _, u := range g.all() {
			if s, changed := u.snapshot(); !s.tried {
				starting = changed
			}
		}
		g.publish()
		if starting == nil || done() {
			return
		}
		pipeline.Yield(ctx)
		select {
		case <-starting:
		case <-listed:
		case <-ctx.Done():
		}
	}
}

// UnavailableTool implements pipeline.Gateway.
func (g *Gateway) UnavailableTool(name string) *pipeline.Tool {
	for _, u := range g.all() {
		named := strings.HasPrefix(name, u.ID+":") || strings.HasPrefix(name, u.ID+"-") || u.Prefix != "" && strings.HasPrefix(name, u.Prefix+"-")
		if s, _ := u.snapshot(); named && s.state != connected {
			return pipeline.RefusingTool(name, u.notConnectedError(s))
		}
	}
	return nil
}
