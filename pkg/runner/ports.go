package runner

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/sandbox/egress"
)

const portInterval = 250 * time.Millisecond

// ports are the host's ports that lead into a run's sandbox. Each is held only while a server listens inside,
// so that the user, another conversation or a job can have it at other times.
type ports struct {
	mu   sync.Mutex
	open map[uint16]*egress.Port
	// told has the last event of each port. untold are the notes on ports that the model has yet to read.
	told   map[uint16]event.Port
	untold []string
}

func (r *run) watchPorts() {
	if len(r.plan.Network.Ports) > 0 {
		r.every(portInterval, r.syncPorts)
	}
}

func (r *run) syncPorts() {
	p := &r.network.ports
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(r.plan.Network.Ports) == 0 || r.ended() {
		return
	}
	if p.open == nil {
		p.open, p.told = map[uint16]*egress.Port{}, map[uint16]event.Port{}
	}
	listening := r.box.Listening()
	for _, port := range r.plan.Network.Ports {
		switch held := p.open[port]; {
		case held != nil && !listening[port]:
			held.Close()
			delete(p.open, port)
		case held == nil && listening[port]:
			if news := r.openPort(port); news != p.told[port] {
				p.told[port], p.untold = news, append(p.untold, news.String())
				r.emit(news)
			}
		}
	}
}

func (r *run) openPort(port uint16) event.Port {
	// spore's own listener on that port would lead a visitor to the proxy or the models, or back to this port.
	if slices.ContainsFunc(r.policy.Listen, func(address string) bool {
		return address == "127.0.0.1:"+strconv.Itoa(int(port)) || address == "[::1]:"+strconv.Itoa(int(port))
	}) {
		return event.Port{Port: port, Error: "a network rule, or spore itself, uses that port in the sandbox; choose another in ports:"}
	}
	opened, err := egress.OpenPort(port, func(visitor *os.File) { r.admitVisitor(port, visitor) })
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return event.Port{Port: port, Error: "another program on this machine uses that port; spore opens the port once that program stops"}
	case err != nil:
		return event.Port{Port: port, Error: err.Error()}
	}
	if r.network.ports.open[port] = opened; r.command != nil {
		return event.Port{Port: port, Until: "job"}
	}
	return event.Port{Port: port, Until: "turn"}
}

// admitVisitor passes a connection from the host to the broker, which copies its bytes and records it.
func (r *run) admitVisitor(port uint16, visitor *os.File) {
	r.network.used.Store(true)
	sockets := []*os.File{visitor}
	if server, err := r.box.Dial(r.ctx, port); err == nil {
		defer server.Close()
		sockets = append(sockets, server)
	}
	_ = r.model.Call(context.Background(), protocol.NetworkInbound, port, nil, sockets...) // which fails only once the run is over
}

// tellPorts adds the notes on ports to a call's result.
func (r *run) tellPorts(result *protocol.ToolResult) {
	r.syncPorts()
	p := &r.network.ports
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, news := range p.untold {
		result.Text = strings.TrimSuffix(result.Text, "\n") + "\n[network] " + news
	}
	p.untold = nil
}

// close closes the ports. It runs after the end of the run, when no more can be opened.
func (p *ports) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, port := range p.open {
		port.Close()
	}
}
