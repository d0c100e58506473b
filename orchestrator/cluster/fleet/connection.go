// Package fleet runs attempts on workers, through Temporal.
//
// For each attempt the daemon starts a workflow of one activity, which carries nothing but the attempt's id. Temporal delivers that
// to a worker, watches the worker's heartbeats and passes on a cancellation. All else goes between the worker and the
// daemon, so no prompt, secret or result enters Temporal's history. The activity is tried once: the daemon decides what follows a failure.
//
// Dial is the daemon's side, and Work the worker's.
// Only claude-flow-fleet links this package, since the SDK would add a third to the memory of every daemon.
package fleet

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
)

const (
	// probeInterval is how often Temporal is probed, and probeTimeout how long it gets to answer.
	probeInterval = 2 * time.Second
	probeTimeout  = 3 * time.Second
	retryDelay    = 500 * time.Millisecond
)

// connection is a Temporal client that knows whether the server can be reached.
type connection struct {
	client.Client
	settings config.Temporal
	stop     context.CancelFunc
	watching sync.WaitGroup

	mu      sync.Mutex // guards lastErr
	lastErr error
}

func newConnection(settings config.Temporal, root string) (*connection, error) {
	secure, err := tlsConfig(settings, root)
	if err != nil {
		return nil, fmt.Errorf("cannot use the TLS files in fleet.temporal: %w", err)
	}
	c := &connection{settings: settings}
	c.Client, err = client.NewLazyClient(client.Options{
		HostPort: settings.Address, Namespace: settings.Namespace, ConnectionOptions: client.ConnectionOptions{TLS: secure},
		Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)), // it would log one outage many times a second
	})
	return c, fault.Wrap(err, "cannot make a Temporal client")
}

func tlsConfig(settings config.Temporal, root string) (*tls.Config, error) {
	if !settings.TLSEnabled {
		return nil, nil
	}
	path := func(file string) string {
		if filepath.IsAbs(file) {
			return file
		}
		return filepath.Join(root, file)
	}
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if settings.TLSCAFile != "" {
		secure.RootCAs = x509.NewCertPool()
		if pem, err := os.ReadFile(path(settings.TLSCAFile)); err != nil || !secure.RootCAs.AppendCertsFromPEM(pem) {
			return nil, cmp.Or(err, errors.New("tlsCaFile holds no PEM certificate"))
		}
	}
	if settings.TLSCertFile == "" {
		return secure, nil
	}
	certificate, err := tls.LoadX509KeyPair(path(settings.TLSCertFile), path(settings.TLSKeyFile))
	secure.Certificates = []tls.Certificate{certificate}
	return secure, err
}

// watch probes Temporal now, and then until stop is called. It calls ready after each answer, and changed when Err changes.
func (c *connection) watch(logger *zap.Logger, ready func() error, changed func()) {
	var ctx context.Context
	ctx, c.stop = context.WithCancel(context.Background())
	probe := func() {
		err := c.probe(ctx, ready)
		c.mu.Lock()
		was := c.lastErr
		c.lastErr = err
		c.mu.Unlock()
		if (was == nil) == (err == nil) || ctx.Err() != nil {
			return
		} else if err != nil {
			logger.Error(err.Error())
		} else {
			logger.Info("Temporal is back")
		}
		changed()
	}
	probe()
	c.watching.Go(func() {
		for sleep(ctx, probeInterval) {
			probe()
		}
	})
}

func (c *connection) probe(ctx context.Context, ready func() error) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := c.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: c.settings.Namespace})
	if _, missing := errors.AsType[*serviceerror.NamespaceNotFound](err); missing {
		return fmt.Errorf("the Temporal server at %s has no namespace %q", c.settings.Address, c.settings.Namespace)
	} else if err == nil {
		err = ready()
	}
	if err != nil {
		return fmt.Errorf("the Temporal server at %s cannot be reached (%w)", c.settings.Address, err)
	}
	return nil
}

// Err says why Temporal could not be used at the last probe, if so.
func (c *connection) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastErr
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
