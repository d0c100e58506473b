package server

import (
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

// announceSettings notifies clients when the settings or the gateway's tools change.
func (s *Server) announceSettings(before *config.Config, changed <-chan struct{}) {
	_, toolsChanged := s.Pipeline.GatewayTools()
	for {
		select {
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
