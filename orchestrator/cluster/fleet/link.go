// Package fleet runs attempts on workers, through Temporal.
//
// For each attempt the daemon starts a workflow of one activity, which carries nothing but the attempt's id. Temporal delivers that
// to a worker, watches the worker's heartbeats and passes on a cancellation. All else goes between the worker and the
// daemon, so no prompt, secret or result enters Temporal's history. The activity is tried once: what follows a failure is the daemon's to say.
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
)

const (
	// lookEvery is how often a link asks whether Temporal is there, and answerTime how long that gets to answer.
	lookEvery  = 2 * time.Second
	answerTime = 3 * time.Second
	retry      = 500 * time.Millisecond
)

// link is a connection to Temporal that knows whether it works.
type link struct {
	client.Client
	settings config.Temporal
	stop     context.CancelFunc
	watching sync.WaitGroup

	mu      sync.Mutex // guards trouble
	trouble error
}

func newLink(settings config.Temporal, root string) (*link, error) {
	secure, err := tlsConfig(settings, root)
	if err != nil {
		return nil, fmt.Errorf("cannot use the TLS files in fleet.temporal: %w", err)
	}
	l := &link{settings: settings}
	l.Client, err = client.NewLazyClient(client.Options{
		HostPort: settings.Address, Namespace: settings.Namespace, ConnectionOptions: client.ConnectionOptions{TLS: secure},
		Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)), // it would tell of one outage many times a second
	})
	return l, err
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

// watch looks at Temporal now, and then until Close. It calls ready whenever that answers, and changed when Err does.
func (l *link) watch(logger *zap.Logger, ready func() error, changed func()) {
	var ctx context.Context
	ctx, l.stop = context.WithCancel(context.Background())
	look := func() {
		err := l.look(ctx, ready)
		l.mu.Lock()
		was := l.trouble
		l.trouble = err
		l.mu.Unlock()
		if (was == nil) == (err == nil) || ctx.Err() != nil {
			return
		} else if err != nil {
			logger.Error(err.Error())
		} else {
			logger.Info("Temporal is back")
		}
		changed()
	}
	look()
	l.watching.Go(func() {
		for pause(ctx, lookEvery) {
			look()
		}
	})
}

func (l *link) look(ctx context.Context, ready func() error) error {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	_, err := l.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: l.settings.Namespace})
	if _, missing := errors.AsType[*serviceerror.NamespaceNotFound](err); missing {
		return fmt.Errorf("the Temporal server at %s has no namespace %q", l.settings.Address, l.settings.Namespace)
	} else if err == nil {
		err = ready()
	}
	if err != nil {
		return fmt.Errorf("the Temporal server at %s cannot be reached (%w)", l.settings.Address, err)
	}
	return nil
}

// Err says why Temporal could not be used at the last look, if so.
func (l *link) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.trouble
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
