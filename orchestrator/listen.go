package orchestrator

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
)

const (
	portFile  = "port"
	tokenFile = "access-token"
)

// listener is one HTTP server, on one or two sockets.
type listener struct {
	url      string
	settings config.MCP // those it was opened with
	server   *http.Server
	serving  sync.WaitGroup
}

func (o *Orchestrator) serveOn(kind auth.Listener, sockets ...net.Listener) *listener {
	errorLog, _ := zap.NewStdLogAt(o.log, zap.DebugLevel) // the level is a valid one
	l := &listener{server: &http.Server{
		Handler: o.kit.Server.Handler(kind), ErrorLog: errorLog,
		ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
	}}
	for _, socket := range sockets {
		l.serving.Go(func() { _ = l.server.Serve(socket) }) // it ends with close
	}
	return l
}

// close gives requests a moment to be answered.
func (l *listener) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if l.server.Shutdown(ctx) != nil {
		l.server.Close()
	}
	l.serving.Wait()
}

// listen opens the listeners, and returns the private one's URL.
func (o *Orchestrator) listen() (string, error) {
	var private *listener
	o.onClose(func() {
		var closing sync.WaitGroup
		closing.Go(o.kit.Server.Close) // which ends the requests that the listeners wait for
		o.mu.Lock()
		for _, l := range []*listener{o.public, private} {
			if l != nil {
				closing.Go(l.close)
			}
		}
		o.mu.Unlock()
		closing.Wait()
		o.retiring.Wait()
	})
	if o.options.Listen {
		public, err := o.listenPublic(o.kit.Settings.Get().MCP)
		if err != nil {
			return "", err
		}
		o.mu.Lock()
		o.public = public
		o.mu.Unlock()
	}
	// The last port again, so that a client which was set up with it goes on working.
	last, _ := os.ReadFile(o.kit.Project.File(portFile))
	socket, err := net.Listen("tcp", "127.0.0.1:"+string(last))
	if err != nil {
		if socket, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return "", err
		}
	}
	private = o.serveOn(auth.Private, socket)
	return "http://" + socket.Addr().String(), o.kit.Project.Save(portFile, []byte(portOf(socket)))
}

func portOf(socket net.Listener) string {
	_, port, _ := net.SplitHostPort(socket.Addr().String())
	return port
}

func (o *Orchestrator) listenPublic(settings config.MCP) (*listener, error) {
	kind, scheme := auth.Loopback, "http"
	if !config.IsLoopback(settings.Host) {
		kind = auth.Exposed
		if err := o.makeToken(); err != nil {
			return nil, err
		}
	}
	secure, err := o.tlsConfig(settings)
	if err != nil {
		return nil, err
	}
	sockets, err := openSockets(strings.Trim(settings.Host, "[]"), strconv.Itoa(settings.Port))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, settings.PortInUse()
	} else if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot listen (%v); choose another address with --host and --port", err)
	}
	for i := range sockets {
		if secure != nil {
			sockets[i], scheme = tls.NewListener(sockets[i], secure), "https"
		}
	}
	l := o.serveOn(kind, sockets...)
	l.url, l.settings = scheme+"://"+net.JoinHostPort(strings.Trim(settings.Host, "[]"), portOf(sockets[0])), settings
	o.log.Info("listening", zap.String("url", l.url))
	return l, nil
}

// exposure says what the user should know of who can reach the public listener. The caller holds o.mu.
func (o *Orchestrator) exposure(signIn config.Auth) (warnings []string) {
	if o.public == nil {
		return nil
	}
	exposed := !config.IsLoopback(o.public.settings.Host)
	switch {
	case signIn.Enabled:
	case exposed:
		warnings = append(warnings, "other machines can reach the daemon and mcp.auth is off, so it demands the token in "+o.kit.Project.File(tokenFile))
	default:
		warnings = append(warnings, "mcp.auth is off, so any program on this machine can give agents tasks, and through them run anything as you")
	}
	if exposed && !o.public.settings.TLSEnabled {
		warnings = append(warnings, "credentials cross the network unencrypted; set mcp.tlsEnabled, or put a proxy with TLS in front")
	}
	return warnings
}

// openSockets listens on both of localhost's addresses, since clients differ in which they try.
func openSockets(host, port string) ([]net.Listener, error) {
	if !strings.EqualFold(host, "localhost") {
		socket, err := net.Listen("tcp", net.JoinHostPort(host, port))
		return []net.Listener{socket}, err
	}
	v4, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		return nil, err
	}
	v6, err := net.Listen("tcp", "[::1]:"+portOf(v4))
	switch {
	case err == nil:
		return []net.Listener{v4, v6}, nil
	case errors.Is(err, syscall.EADDRINUSE) && port != "0":
		return nil, errors.Join(err, v4.Close())
	}
	return []net.Listener{v4}, nil // the machine has no IPv6
}

func (o *Orchestrator) tlsConfig(settings config.MCP) (*tls.Config, error) {
	if !settings.TLSEnabled {
		return nil, nil
	}
	certFile, certErr := o.kit.Project.Resolve(settings.TLSCertFile)
	keyFile, keyErr := o.kit.Project.Resolve(settings.TLSKeyFile)
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err := cmp.Or(certErr, keyErr, err); err != nil {
		return nil, fault.New(fault.Invalid, "cannot use mcp.tlsCertFile and mcp.tlsKeyFile (%v); name a PEM certificate and its key", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

// makeToken gives the gate the token that stands in for mcp.auth, which is kept so that it outlives a restart.
func (o *Orchestrator) makeToken() error {
	gate := o.kit.Server.Gate
	if gate.MadeToken != "" {
		return nil
	}
	data, err := os.ReadFile(o.kit.Project.File(tokenFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(string(data)) == "" {
		data = []byte(auth.NewToken("cf_") + "\n")
		err = o.kit.Project.Save(tokenFile, data)
	}
	gate.MadeToken = strings.TrimSpace(string(data))
	return err
}
