package main

import (
	"io"
	"os"

	"github.com/spore/spore/pkg/sandbox/egress/tunnel"
)

func init() {
	programs["connect"] = program{"Join stdin and stdout to a host's port through the proxy, as ssh's ProxyCommand.", &connectProgram{}}
}

type connectProgram struct {
	Host string `arg:"" help:"The host."`
	Port string `arg:"" help:"Its port."`
}

func (p *connectProgram) Run() error {
	conn, incoming, err := tunnel.Dial(p.Host, p.Port)
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.CloseWrite()
	}()
	_, err = io.Copy(os.Stdout, incoming)
	return err
}
