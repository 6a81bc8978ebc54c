// Package egress joins a sandbox to the broker's proxy, from the side of the process that starts both.
//
//	link := egress.Plan(spec, authority, os.Getenv, &policy)
//	box, err := sandbox.Start(ctx, policy)
//	err = link.Serve(broker, box)
//	env := append(link.Env(), link.ProxyEnv(token)...)
//
// It links no network code, and never waits for the broker.
package egress

import (
	_ "embed"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/sandbox"
)

// insidePort is a port that no server uses by default. It is above the range that the kernel hands out.
const insidePort = 61080

// insideAddress is where the proxy listens in a network namespace. It moves to the next port if a rule forwards that one.
func insideAddress(forwards []netrule.Target) string {
	at := netrule.Target{Host: "127.0.0.1", Port: insidePort}
	for slices.ContainsFunc(forwards, func(t netrule.Target) bool { return t.Port == at.Port }) {
		at.Port++
	}
	return at.String()
}

// MaxForwards is how many host:port rules a policy may have. Their sockets are sent in one message, with the proxy's two and the
// door's.
const MaxForwards = rpc.MaxFiles - 3

// The names of files and programs in the sandbox's Dir.
const (
	bundleFile     = "ca.pem"
	wgetFile       = "wgetrc"
	fetchFile      = "fetch.cjs"
	ConnectProgram = "connect"
)

//go:embed fetch.cjs
var fetchScript string

// Link is one sandbox's connection to the proxy.
type Link struct {
	spec    protocol.NetworkSpec
	address string
	dir     string
	wget    string
	direct  string
	bundled bool
}

// OpensTLS reports whether the proxy may have to read requests inside TLS. If so, Plan needs an authority.
func OpensTLS(spec protocol.NetworkSpec) bool {
	return spec.Policy.LimitsMethods() || len(spec.Secrets) > 0 || len(spec.Capture) > 0 || spec.Changes != ""
}

// Plan adds to a sandbox's policy what the spec needs inside; the caller lends it spore-kit as ConnectProgram.
// The authority is the broker's answer to protocol.NetworkAuthority, or empty. getenv reads this machine's variables.
func Plan(spec protocol.NetworkSpec, authority string, getenv func(string) string, policy *sandbox.Policy) *Link {
	link := &Link{spec: spec, address: insideAddress(spec.Policy.Named)}
	files := map[string]string{fetchFile: fetchScript}
	// The bundle is also needed if the user has chosen CA certificates, since programs inside would not find those.
	rootFile, rootDirs := getenv("SSL_CERT_FILE"), getenv("SSL_CERT_DIR")
	if link.bundled = authority != "" || rootFile != "" || rootDirs != ""; link.bundled {
		files[bundleFile], files[wgetFile] = authority+hostCertificates(rootFile, rootDirs), wgetrc(sandbox.InnerDir) // for another Dir, Serve writes the wgetrc again
	}
	link.spec.Tokenless = policy.Mode == sandbox.Contained && hasJava(policy)
	if link.spec.Tokenless && link.bundled {
		files[trustFile] = trustStore(files[bundleFile])
	}
	maps.Copy(files, policy.Files)
	policy.Files, policy.Listen, policy.Hosts = files, []string{link.address}, map[string]string{}
	if _, port, _ := strings.Cut(link.address, ":"); link.spec.Tokenless {
		policy.Listen = append(policy.Listen, javaHost+":"+port)
	}
	for _, target := range spec.Policy.Named {
		// The sandbox listens on a literal address as it is. A name gets a loopback address of its own.
		inside := target
		if target.Host == "localhost" {
			inside.Host = "127.0.0.1"
		} else if _, err := netip.ParseAddr(target.Host); err != nil {
			if policy.Hosts[target.Host] == "" {
				policy.Hosts[target.Host] = fmt.Sprintf("127.77.%d.%d", len(policy.Hosts)/250, len(policy.Hosts)%250+1)
			}
			inside.Host = policy.Hosts[target.Host]
		}
		policy.Listen, link.spec.Forwards = append(policy.Listen, inside.String()), append(link.spec.Forwards, target)
	}
	return link
}

// wgetrc is needed because a wget that is built on GnuTLS reads no variable for its CA certificates.
func wgetrc(dir string) string { return "ca_certificate = " + filepath.Join(dir, bundleFile) + "\n" }

// Serve hands the sandbox's listening sockets to the broker, and does not wait for it.
func (l *Link) Serve(broker *rpc.Conn, box *sandbox.Sandbox) error {
	// These addresses skip the proxy. The sandbox's loopback is its own, and a forwarded port is already on it.
	l.dir, l.wget, l.direct = box.Dir, filepath.Join(box.Dir, wgetFile), "localhost,127.0.0.1,::1,0.0.0.0"
	if len(box.Listeners) > 0 {
		l.direct += "," + sandbox.Hostname
		return broker.Notify(protocol.NetworkServe, l.spec, box.Listeners...)
	}
	// With no network namespace the proxy is on the host's loopback, where only a token opens it.
	listener, port, err := ListenOnLoopback()
	if err != nil {
		return fmt.Errorf("listen for the proxy: %w", err)
	}
	defer listener.Close()
	l.address, l.spec.Forwards = netrule.Target{Host: "127.0.0.1", Port: port}.String(), nil
	if l.bundled {
		l.wget = filepath.Join(box.Tmp, "."+wgetFile)
		if err := os.WriteFile(l.wget, []byte(wgetrc(l.dir)), 0o644); err != nil {
			return err
		}
	}
	return broker.Notify(protocol.NetworkServe, l.spec, listener)
}

// ListenOnLoopback listens on a free port of the host, for a sandbox with no network of its own.
func ListenOnLoopback() (*os.File, uint16, error) {
	listener, err := listen(unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	if err != nil {
		return nil, 0, err
	}
	bound, err := unix.Getsockname(int(listener.Fd()))
	if address, ok := bound.(*unix.SockaddrInet4); ok {
		return listener, uint16(address.Port), nil
	}
	_ = listener.Close()
	return nil, 0, err
}

// Env is the part of a command's environment that is the same for every call. It is valid after Serve.
func (l *Link) Env() []string {
	env := assign(l.direct, "NO_PROXY no_proxy")
	env = append(env,
		"NODE_USE_ENV_PROXY=1",
		`NODE_OPTIONS=--require "`+filepath.Join(l.dir, fetchFile)+`"`,
		"GIT_HTTP_PROXY_AUTHMETHOD=basic", // or git first tries with no token
		`GIT_SSH_COMMAND=ssh -o ProxyCommand='"`+filepath.Join(l.dir, ConnectProgram)+`" %h %p'`,
	)
	if l.bundled {
		env = append(env, assign(filepath.Join(l.dir, bundleFile),
			"SSL_CERT_FILE CURL_CA_BUNDLE GIT_SSL_CAINFO REQUESTS_CA_BUNDLE PIP_CERT NODE_EXTRA_CA_CERTS CARGO_HTTP_CAINFO AWS_CA_BUNDLE DENO_CERT")...)
		// An npmrc or a condarc that names CA certificates overrides the variables above. Only these variables override such a
		// file.
		env = append(env, assign(filepath.Join(l.dir, bundleFile), "npm_config_cafile CONDA_SSL_VERIFY MAMBA_SSL_VERIFY")...)
		env = append(env, "SYSTEM_WGETRC="+l.wget)
	}
	if l.spec.Tokenless {
		env = append(env, l.javaOptions())
	}
	for _, secret := range l.spec.Secrets {
		if secret.Env != "" {
			env = append(env, secret.Env+"="+secret.Placeholder)
		}
	}
	return env
}

// ProxyEnv is the variables that lead to the proxy, with the token that ties a connection to its call.
func (l *Link) ProxyEnv(token string) []string {
	return assign(l.ProxyURL(token), "HTTP_PROXY http_proxy HTTPS_PROXY https_proxy ALL_PROXY all_proxy YARN_HTTP_PROXY YARN_HTTPS_PROXY")
}

// ProxyURL is the proxy's address, with a call's token.
func (l *Link) ProxyURL(token string) string {
	return (&url.URL{Scheme: "http", User: url.UserPassword("spore", token), Host: l.address}).String()
}

func assign(value, names string) (env []string) {
	for name := range strings.FieldsSeq(names) {
		env = append(env, name+"="+value)
	}
	return env
}
