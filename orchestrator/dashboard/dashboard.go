// Package dashboard serves the web page, and trades a one-time link for the token that the page calls with.
//
// The page is an ordinary client: it calls /rpc and listens to /ws. Its files in web/ are served as they
// are written, and hold no data. It builds every element itself and never parses markup, which
// contentPolicy has the browser enforce, so what users and agents wrote can only ever be text.
//
// An event only makes the page ask again, at a limited rate and for one page of each list, so its cost does not grow with the project.
package dashboard

import (
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"strings"

	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/peer"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
)

//go:embed web
var embedded embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Dashboard serves the page, and keeps its passes in DB.
type Dashboard struct {
	DB *store.DB
	// Settings and Project say whose credentials are still accepted.
	Settings *config.Live
	Project  project.Project
}

// Route adds the page to a listener's routes. refuse answers a request that is turned away.
func (d Dashboard) Route(mux *http.ServeMux, refuse func(http.ResponseWriter, *http.Request, error)) {
	files, _ := fs.Sub(embedded, "web") // the name is a valid one
	serve := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-cache")
		http.ServeFileFS(w, r, files, strings.TrimPrefix(r.URL.Path, "/ui"))
	}
	mux.HandleFunc("GET /{$}", serve)
	mux.HandleFunc("GET /ui/{file}", serve)
	mux.HandleFunc("POST /ui/session", func(w http.ResponseWriter, r *http.Request) {
		pass, err := d.signIn(r)
		if err != nil {
			refuse(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		_ = json.NewEncoder(w).Encode(pass) // the browser may have gone
	})
	mux.HandleFunc("DELETE /ui/session", func(w http.ResponseWriter, r *http.Request) {
		if _, err := d.redeem(r, "dashboard/signOut", auth.DashboardPrefix, func(tx *store.Tx, _ auth.Grant) (Pass, error) {
			return Pass{}, events.Append(tx, "system:signout", auth.DashboardName, struct{}{}) // the event ends the page's connections
		}); err != nil {
			refuse(w, r, err)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})
}

func (d Dashboard) signIn(r *http.Request) (Pass, error) {
	return d.redeem(r, "dashboard/signIn", linkPrefix, func(tx *store.Tx, maker auth.Grant) (Pass, error) {
		return issue(tx, auth.DashboardPrefix, maker, tokenLifetime)
	})
}

// redeem revokes the pass that a request bears, which must have the prefix, and calls then in the same transaction.
func (d Dashboard) redeem(r *http.Request, action, prefix string, then func(tx *store.Tx, maker auth.Grant) (Pass, error)) (Pass, error) {
	if err := auth.RefuseSandboxed(peer.Of(r)); err != nil {
		return Pass{}, err
	}
	secret := auth.Bearer(r)
	check := func(tx *store.Tx) (auth.Grant, error) {
		page, maker, err := d.holder(tx, secret)
		if err == nil && (page == nil || !strings.HasPrefix(secret, prefix)) {
			err = fault.New(fault.Unauthenticated, "this link has been used or has lapsed; `claude-flow ui` makes another")
		}
		return maker, err
	}
	if _, err := store.View(r.Context(), d.DB, check); err != nil { // first as a read, so that invalid requests cannot keep the writer busy
		return Pass{}, err
	}
	return store.Update(audit.WithCall(r.Context(), auth.From(r.Context()).Name, action), d.DB, func(tx *store.Tx) (Pass, error) {
		maker, err := check(tx)
		if err != nil {
			return Pass{}, err
		}
		if err := revoke(tx, secret); err != nil {
			return Pass{}, err
		}
		return then(tx, maker)
	})
}
