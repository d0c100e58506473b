package server

import (
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/config"
)

func (s *Server) updated(uri string) {
	_ = s.sdk.ResourceUpdated(s.life, &sdk.ResourceUpdatedNotificationParams{URI: uri}) // it never fails
}

// announceRecords tells subscribers of the resources that events change, once for each batch of events.
func (s *Server) announceRecords(since int64) {
	for {
		batch, err := s.Bus.Next(s.life, since)
		if err != nil {
			return
		}
		since = batch[len(batch)-1].Seq
		told := map[string]bool{}
		for _, e := range batch {
			for _, r := range s.Pipeline.Resources {
				if r.Family != e.Family() {
					continue
				}
				if uri := strings.Replace(r.URI, idVariable, e.Subject, 1); !told[uri] {
					told[uri] = true
					s.updated(uri)
				}
			}
		}
	}
}

// announceSettings tells clients of what a change of settings, or of the gateway's tools, changes for them.
func (s *Server) announceSettings(before *config.Config, changed <-chan struct{}) {
	for _, attached := s.Pipeline.Attached(); ; {
		select {
		case <-attached:
			_, attached = s.Pipeline.Attached()
			s.addTools()
			continue
		case <-changed:
		case <-s.life.Done():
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
				release() // which begins the wait anew
			}
		}
		before = after
		for _, r := range s.Pipeline.Resources {
			if r.Family == "" {
				s.updated(r.URI)
			}
		}
	}
}
