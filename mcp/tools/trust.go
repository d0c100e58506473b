package tools

import (
	"strings"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/mcp/gateway"
)

// Refusals returns what is held back because the project is not trusted.
func Refusals(settings *config.Config, g *gateway.Gateway) (refusals []*trust.Refusal) {
	if settings.Held != nil {
		refusals = append(refusals, &settings.Held.Refusal)
	}
	return append(refusals, g.HeldFiles()...)
}

// awaitingTrust returns all that waits for `claude-flow trust`.
func awaitingTrust(settings *config.Config, g *gateway.Gateway, guard *trust.Guard) (list []Attention) {
	for _, refusal := range Refusals(settings, g) {
		list = append(list, Attention{Name: strings.Join(refusal.Files, ", "), Kind: "trust", Reason: refusal.Error()})
	}
	changes, err := guard.Changes()
	if err == nil {
		err = changes.Err()
	}
	if err != nil {
		list = append(list, Attention{Name: "files that changed during an attempt", Kind: "trust", Reason: err.Error()})
	}
	return list
}

func reasons(list []Attention) []string {
	texts := []string{}
	for _, item := range list {
		texts = append(texts, item.Reason)
	}
	return texts
}
