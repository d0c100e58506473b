package server

import (
	"cmp"
	"context"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/config"
)

func (s *Server) notifyUpdated(uri string) {
	_ = s.sdk.ResourceUpdated(s.lifetime, &sdk.ResourceUpdatedNotificationParams{URI: uri}) // it never fails
}

// announceRecords notifies subscribers of the resources that events change, at most once for each batch of events.
func (s *Server) announceRecords(since int64) {
	for {
		batch, err := s.Bus.Next(s.lifetime, since)
		if err != nil {
			return
		}
		since = batch[len(batch)-1].Seq
		notified := map[string]bool{}
		for _, e := range batch {
			for _, r := range s.Pipeline.Resources {
				if r.Family != e.Family() {
					continue
				}
				if uri := strings.Replace(r.URI, idVariable, e.Subject, 1); !notified[uri] {
					notified[uri] = true
					s.notifyUpdated(uri)
				}
			}
		}
	}
}

// announceSettings notifies clients when the settings or what the gateway offers change.
func (s *Server) announceSettings(before *config.Config, changed <-chan struct{}) {
	_, toolsChanged := s.Pipeline.GatewayTools()
	var contentChanged <-chan struct{}
	if s.Upstreams != nil {
		contentChanged = s.Upstreams.ContentChanged()
	}
	for {
		select {
		case <-contentChanged: // adding ours again makes the SDK tell clients that the lists have changed
			s.addResources()
			s.addPrompts()
			continue
		case <-toolsChanged:
			_, toolsChanged = s.Pipeline.GatewayTools()
			s.addTools()
			continue
		case <-changed:
		case <-s.lifetime.Done():
			return
		}
		changed = s.Pipeline.Settings.Changed()
		after := s.Pipeline.Settings.Get()
		if before.MCP.ToolNaming != after.MCP.ToolNaming || !slices.Equal(before.MCP.Toolsets, after.MCP.Toolsets) {
			s.addTools()
		}
		if before.MCP.SessionTimeout != after.MCP.SessionTimeout {
			for _, open := range s.sessions.overHTTP() {
				release, _ := open.expiry.Hold()
				release() // restarts the timer with the new timeout
			}
		}
		before = after
		for _, r := range s.Pipeline.Resources {
			if r.Family == "" {
				s.notifyUpdated(r.URI)
			}
		}
	}
}

// eventLevels has the types of event whose level is not debug.
var eventLevels = map[string]sdk.LoggingLevel{
	"task:failed": "error", "workflow:failed": "error", "agent:error": "error", "system:error": "error",
	"approval:requested": "warning", "task:blocked": "warning", "agent:paused": "warning", "task:retrying": "warning",
	"task:cancelled": "warning", "workflow:cancelled": "warning", "system:shutdown": "warning",
	"task:started": "info", "task:merged": "info", "task:reverted": "info", "task:completed": "info", "workflow:started": "info", "workflow:completed": "info",
	"agent:spawned": "info", "agent:terminated": "info",
}

// startLogging sends a session the events that it may see as log messages, from now on. The SDK applies its level.
func (s *Server) startLogging(ctx context.Context, peer *sdk.ServerSession) {
	sess, ok := ctx.Value(sessionKey{}).(*session)
	if !ok {
		return
	}
	sess.logging.Do(func() {
		since, err := s.Bus.LastSeq(ctx)
		if err != nil {
			return
		}
		lifetime, end := context.WithCancel(s.lifetime)
		go func() {
			defer end()
			_ = peer.Wait()
		}()
		go func() {
			for {
				batch, err := s.Bus.Next(lifetime, since)
				if err != nil {
					return
				}
				for _, e := range batch {
					since = e.Seq
					if sess.caller.Can(e.Permission()) {
						// On /mcp this fails while the client has no stream open, and the next may get through.
						_ = peer.Log(lifetime, &sdk.LoggingMessageParams{Level: cmp.Or(eventLevels[e.Type], "debug"), Logger: "events", Data: e.Event})
					}
				}
			}
		}()
	})
}
