// Package gateway puts upstream MCP servers and custom tools behind the daemon, and keeps them and the policy in step with their files.
//
// Changes flow one way. load reads the files, and keeps the last good version of one that is broken. reconcile starts
// and stops an upstream for each server, which keeps itself connected. publish then gives the pipeline all the tools
// and rules at once. Start at Gateway; relay.go has the way of one call.
package gateway

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/logs"
)

// settleTime is how long anyone waits for a server that is starting.
const settleTime = 10 * time.Second

// Gateway serves a project. Set its exported fields, call Load, and then Start.
type Gateway struct {
	Project  project.Project
	Settings *config.Live
	Pipeline *pipeline.Pipeline
	Environ  []string
	Log      *zap.Logger

	life  context.Context
	stop  context.CancelFunc
	work  sync.WaitGroup
	ready chan struct{} // closed once the servers have been started

	loading sync.Mutex // held for the whole of a load
	mu      sync.Mutex // guards the fields below
	files
	upstreams []*upstream
	began     time.Time // when servers were last started
}

// Start connects to the servers in the background, and follows the files.
func (g *Gateway) Start(ctx context.Context) {
	g.loading.Lock()
	g.life, g.stop = context.WithCancel(context.WithoutCancel(ctx))
	g.reconcile(false)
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

// reconcile starts the servers that are new or changed, and stops those that they replace once their calls have ended.
// With again, those that are down start anew too. The caller holds g.loading.
func (g *Gateway) reconcile(again bool) {
	g.mu.Lock()
	old := g.upstreams
	g.upstreams = nil
	for _, s := range g.servers {
		var last standing
		i := slices.IndexFunc(old, func(u *upstream) bool { return u.ID == s.ID })
		if i >= 0 {
			last, _ = old[i].now()
		}
		if i >= 0 && reflect.DeepEqual(old[i].server, s) && (!again || last.state == connected || last.state == connecting) {
			g.upstreams, old = append(g.upstreams, old[i]), slices.Delete(slices.Clone(old), i, i+1)
			continue
		}
		if i < 0 || old[i].Prefix != s.Prefix {
			last.tools = nil
		}
		g.upstreams, g.began = append(g.upstreams, g.launch(s, last.tools)), time.Now()
	}
	g.mu.Unlock()
	for _, u := range old {
		g.work.Go(func() {
			u.calls.Lock()
			defer u.calls.Unlock()
			u.stop()
		})
	}
	g.publish()
}

// launch starts a server, which has its forerunner's tools until it has listed its own.
func (g *Gateway) launch(s server, tools []*pipeline.Tool) *upstream {
	u := &upstream{server: s, gateway: g, relist: make(chan struct{}, 1), changed: make(chan struct{}), standing: standing{state: connecting, tools: tools}}
	u.breaker = pipeline.NewBreaker(g.Settings, func() { g.Pipeline.Metrics.Count(metrics.BreakerTrip, s.ID+":*") })
	var ctx context.Context
	ctx, u.stop = context.WithCancel(g.life)
	file := g.logs().Writer(s.ID, 1)
	u.secrets = slices.Concat(s.Secrets, g.Settings.Get().Hidden(), secret.In(g.Environ))
	u.log = secret.NewWriter(file, u.secrets)
	g.work.Go(func() {
		u.keep(ctx)
		if err := cmp.Or(u.log.Flush(), file.Close()); err != nil {
			g.Log.Warn("a server's log is incomplete", zap.String("server", s.ID), zap.Error(err))
		}
	})
	return u
}

func (g *Gateway) logs() logs.Folder { return logs.Folder(g.Project.File("servers")) }

func (g *Gateway) all() []*upstream {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.upstreams
}

// current returns the upstream that has taken another's place, or else that one.
func (g *Gateway) current(u *upstream) *upstream {
	for _, other := range g.all() {
		if other.ID == u.ID {
			return other
		}
	}
	return u
}

// publish gives the pipeline the tools and rules as they are now, if they have changed.
func (g *Gateway) publish() {
	g.mu.Lock()
	defer g.mu.Unlock()
	tools, up := slices.Clone(g.tools), map[string]bool{}
	for _, u := range g.upstreams {
		s, _ := u.now()
		tools, up[u.ID] = append(tools, s.tools...), s.state == connected
	}
	g.Pipeline.Metrics.Servers(up)
	if g.unpublished || !slices.Equal(tools, g.published) {
		g.Pipeline.Attach(tools, g.rules)
	}
	g.published, g.unpublished = tools, false
}

// Settle implements call.Reach.
func (g *Gateway) Settle(ctx context.Context, done func() bool) {
	if g.ready == nil { // it has only had a Glance
		return
	}
	select {
	case <-g.ready:
	case <-ctx.Done():
	}
	g.mu.Lock()
	ctx, cancel := context.WithDeadline(ctx, g.began.Add(settleTime))
	g.mu.Unlock()
	defer cancel()
	for ctx.Err() == nil {
		_, listed := g.Pipeline.Attached()
		var starting <-chan struct{}
		for _, u := range g.all() {
			if s, changed := u.now(); !s.tried {
				starting = changed
			}
		}
		if g.publish(); starting == nil || done() {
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

// Unreached implements call.Reach.
func (g *Gateway) Unreached(name string) *pipeline.Tool {
	for _, u := range g.all() {
		named := strings.HasPrefix(name, u.ID+":") || strings.HasPrefix(name, u.ID+"-") || u.Prefix != "" && strings.HasPrefix(name, u.Prefix+"-")
		if s, _ := u.now(); named && s.state != connected {
			return pipeline.Refusing(name, u.down(s))
		}
	}
	return nil
}
