// Package api serves the library's operations, and webhooks, over HTTP. spore-api(1) has the routes.
package api

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/logs"
)

const (
	maxConnections = 1024
	maxHeaderBytes = 32 << 10
	shutdownGrace  = 5 * time.Second
)

// server holds no state that a restart would lose.
type server struct {
	host    *spore.Host
	timeout time.Duration

	connections atomic.Int64
	// buffered counts the bytes of the request bodies in memory.
	buffered atomic.Int64
	// unverified limits how often unverified requests can make the server write to a record.
	unverified *rate.Limiter

	mu         sync.Mutex
	allowances map[string]*allowance
	hookQueues map[string]*hookQueue
	logged     map[string]bool
}

// Serve listens, confines this process, and answers until ctx ends. It logs through log/slog.
func Serve(ctx context.Context, host *spore.Host, settings Settings) error {
	listeners, err := listen(settings)
	for _, listener := range listeners {
		defer listener.Close()
	}
	if err != nil {
		return err
	}
	serving, err := hook.MarkServed(host.Config)
	if err != nil {
		return err
	}
	defer serving.Close()
	launcherGone, err := host.Confine(spore.ConfineOptions{Files: []string{config.APIFile, config.HooksFile}})
	if err != nil {
		return err
	}
	s := &server{
		host: host, timeout: settings.Timeout, unverified: rate.NewLimiter(5, 50),
		allowances: map[string]*allowance{}, hookQueues: map[string]*hookQueue{}, logged: map[string]bool{},
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	web := &http.Server{
		Handler: s.routes(), MaxHeaderBytes: maxHeaderBytes, ConnState: s.count,
		ReadHeaderTimeout: min(s.timeout, 10*time.Second), ReadTimeout: s.timeout, WriteTimeout: s.timeout, IdleTimeout: 2 * s.timeout,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	failed := make(chan error, len(listeners))
	for _, listener := range listeners {
		slog.Info("listening on " + listener.Addr().String())
		go func() { failed <- web.Serve(listener) }()
	}
	go s.resumeHeld()
	select {
	case <-ctx.Done():
	case err = <-failed:
	case <-launcherGone:
		err = fault.New(fault.PeerGone, "the process that starts turns has died, so no turn can start").Hint("start spore-api again")
	}
	cancel()
	grace, stop := context.WithTimeout(context.Background(), shutdownGrace)
	defer stop()
	_ = web.Shutdown(grace)
	return err
}

func listen(settings Settings) (listeners []net.Listener, err error) {
	if settings.Socket == "" && settings.Listen == "" {
		settings.Listen = DefaultListen
	}
	if settings.Listen != "" {
		listener, err := net.Listen("tcp", settings.Listen)
		if err != nil {
			return nil, fault.New(fault.Usage, "%w", err).Hint("stop what has that port, or set another as listen in api.json")
		}
		listeners = append(listeners, listener)
	}
	if settings.Socket != "" {
		listener, err := listenUnix(settings.Socket)
		if err != nil {
			return listeners, fault.New(fault.Usage, "%w", err).Hint("stop what has that socket, or set another path, of under 108 bytes, in api.json")
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

// listenUnix listens on a unix socket. It replaces one that nothing listens on, because a confined server cannot remove its
// own at exit.
func listenUnix(path string) (net.Listener, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.Dial("unix", path); err == nil {
			_ = conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path)
		}
	}
	defer syscall.Umask(syscall.Umask(0o117))
	return net.Listen("unix", path)
}

func (s *server) count(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		if s.connections.Add(1) > maxConnections {
			_ = conn.Close()
		}
	case http.StateClosed, http.StateHijacked:
		s.connections.Add(-1)
	}
}

// logOnce logs an error of the server itself once, however many requests hit it.
func (s *server) logOnce(err error) {
	const remembered = 100
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.logged) > remembered {
		clear(s.logged)
	}
	if text := err.Error(); !s.logged[text] {
		s.logged[text] = true
		logs.Error(err)
	}
}
