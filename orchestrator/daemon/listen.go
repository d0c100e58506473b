package daemon

import (
	"cmp"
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
	"github.com/claudeflow/claude-flow/internal/peer"
)

const (
	portFile  = "port"
	tokenFile = auth.AccessTokenFile
)

func (d *Daemon) serveOn(kind auth.Listener, sockets ...net.Listener) *listener {
	errorLog, _ := zap.NewStdLogAt(d.log, zap.DebugLevel) // the level is a valid one
	return newListener(&http.Server{
		Handler: d.server.Handler(kind), ConnContext: peer.ConnContext, ErrorLog: errorLog,
		ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
	}, sockets...)
}

// listen opens the private listener, and the public one if the options ask for it.
func (d *Daemon) listen() error {
	var private *listener
	d.onClose(func() {
		var closing sync.WaitGroup
		closing.Go(d.server.Close) // which ends the requests that the listeners wait for
		d.mu.Lock()
		for _, l := range []*listener{d.public, private} {
			if l != nil {
				closing.Go(l.close)
			}
		}
		d.mu.Unlock()
		closing.Wait()
		d.retiring.Wait()
	})
	if d.options.Listen {
		public, err := d.listenPublic(d.settings.Get().MCP)
		if err != nil {
			return err
		}
		d.mu.Lock()
		d.public = public
		d.mu.Unlock()
	}
	// Try the previous daemon's port first, so that a client which was set up with it goes on working.
	last, _ := os.ReadFile(d.project.File(portFile))
	socket, err := net.Listen("tcp", "127.0.0.1:"+string(last))
	if err != nil {
		if socket, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return fault.Wrap(err, "cannot open the private listener")
		}
	}
	private = d.serveOn(auth.Private, socket)
	d.privateURL = "http://" + socket.Addr().String()
	return d.project.Save(portFile, []byte(portOf(socket)))
}

func portOf(socket net.Listener) string {
	_, port, _ := net.SplitHostPort(socket.Addr().String())
	return port
}

func (d *Daemon) listenPublic(settings config.MCP) (*listener, error) {
	kind, scheme := auth.Loopback, "http"
	if !config.IsLoopback(settings.Host) {
		kind = auth.Exposed
		if err := d.loadAccessToken(); err != nil {
			return nil, err
		}
	}
	secure, err := d.tlsConfig(settings)
	if err != nil {
		return nil, err
	}
	host := strings.Trim(settings.Host, "[]")
	sockets, err := openSockets(host, strconv.Itoa(settings.Port))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, settings.PortInUse()
	} else if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot listen (%v); choose another address with --host and --port", err)
	}
	if secure != nil {
		scheme = "https"
		for i := range sockets {
			sockets[i] = tls.NewListener(sockets[i], secure)
		}
	}
	l := d.serveOn(kind, sockets...)
	l.url = scheme + "://" + net.JoinHostPort(host, portOf(sockets[0]))
	l.settings = settings
	d.log.Info("listening", zap.String("url", l.url))
	return l, nil
}

// exposureWarnings says what the user should know of who can reach the public listener. The caller holds d.mu.
func (d *Daemon) exposureWarnings(signIn config.Auth) (warnings []string) {
	if d.public == nil {
		return nil
	}
	exposed := !config.IsLoopback(d.public.settings.Host)
	switch {
	case signIn.Enabled:
	case exposed:
		warnings = append(warnings, "other machines can reach the daemon and mcp.auth is off, so it demands the token in "+d.project.File(tokenFile))
	case peer.Supported:
		warnings = append(warnings, "mcp.auth is off, so any program that you run outside the sandbox can give agents tasks")
	default:
		warnings = append(warnings, "mcp.auth is off, so any program on this machine can give agents tasks, even another user's or a sandboxed one")
	}
	if exposed && !d.public.settings.TLSEnabled {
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

func (d *Daemon) tlsConfig(settings config.MCP) (*tls.Config, error) {
	if !settings.TLSEnabled {
		return nil, nil
	}
	certFile, certErr := d.project.Resolve(settings.TLSCertFile)
	keyFile, keyErr := d.project.Resolve(settings.TLSKeyFile)
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err := cmp.Or(certErr, keyErr, err); err != nil {
		return nil, fault.New(fault.Invalid, "cannot use mcp.tlsCertFile and mcp.tlsKeyFile (%v); name a PEM certificate and its key", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

// loadAccessToken gives the gate the token that other machines need while mcp.auth is off. It is made once, and kept in a file.
func (d *Daemon) loadAccessToken() error {
	gate := d.server.Gate
	if gate.GeneratedToken != "" {
		return nil
	}
	data, err := os.ReadFile(d.project.File(tokenFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(string(data)) == "" {
		data = []byte(auth.NewToken("cf_") + "\n")
		err = d.project.Save(tokenFile, data)
	}
	gate.GeneratedToken = strings.TrimSpace(string(data))
	return err
}
