package server

import (
	"cmp"
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// eventLevels has the types of event whose level is not debug.
var eventLevels = map[string]sdk.LoggingLevel{
	"task:failed": "error", "workflow:failed": "error", "agent:error": "error", "system:error": "error",
	"approval:requested": "warning", "task:blocked": "warning", "agent:paused": "warning", "task:retrying": "warning",
	"task:cancelled": "warning", "workflow:cancelled": "warning", "system:shutdown": "warning",
	"task:started": "info", "task:merged": "info", "task:completed": "info", "workflow:started": "info", "workflow:completed": "info",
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
