package egress

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/sandbox"
)

// BrokerVariables are the variables from which the broker learns the machine's own proxy and CA certificates.
const BrokerVariables = "HTTPS_PROXY https_proxy HTTP_PROXY http_proxy NO_PROXY no_proxy SSL_CERT_FILE SSL_CERT_DIR"

// Alone is a Link with a broker of its own, for a sandbox that belongs to no turn. The broker ends with this process.
type Alone struct {
	*Link
	broker *rpc.Conn
}

// StartAlone starts a broker that is only a proxy, and plans the sandbox for it.
func StartAlone(rules netrule.List, policy *sandbox.Policy, report func(protocol.Connection)) (*Alone, error) {
	kit, err := sibling.Path("spore-kit")
	if err != nil {
		return nil, err
	}
	socket, err := startProxy()
	if err != nil {
		return nil, err
	}
	broker := rpc.Serve(socket, rpc.Table{
		// Only the sandbox can reach the proxy, and there are no calls to tell apart.
		protocol.NetworkCaller: rpc.Ordered(func(context.Context, string) (protocol.CallNo, error) { return 0, nil }),
		protocol.NetworkRecord: rpc.Notice(func(_ context.Context, c protocol.Connection) { report(c) }),
	})
	spec := protocol.NetworkSpec{Policy: netrule.NewPolicy(rules)}
	var authority string
	if OpensTLS(spec) {
		if err := broker.Call(context.Background(), protocol.NetworkAuthority, nil, &authority); err != nil {
			return nil, err
		}
	}
	policy.Programs = map[string]string{ConnectProgram: kit}
	return &Alone{Plan(spec, authority, os.Getenv, policy), broker}, nil
}

// Serve hands a sandbox's listening sockets to the proxy, and returns the variables that lead commands to it.
func (a *Alone) Serve(box *sandbox.Sandbox) (env []string, err error) {
	err = a.Link.Serve(a.broker, box)
	env = append(a.Env(), "SPORE_CONNECT="+filepath.Join(box.Dir, ConnectProgram))
	return append(env, a.ProxyEnv("alone")...), err
}

func startProxy() (*os.File, error) {
	program, err := sibling.Path("spore-broker")
	if err != nil {
		return nil, err
	}
	proxy := exec.Command(program, protocol.ProxyOnly)
	for name := range strings.FieldsSeq(BrokerVariables) {
		proxy.Env = append(proxy.Env, name+"="+os.Getenv(name))
	}
	proxy.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that a Ctrl-C that the command survives does not end the proxy
	return rpc.StartConnected(proxy)
}
