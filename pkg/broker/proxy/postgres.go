package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/spore/spore/pkg/protocol/netrule"
)

// maxLoginMessage bounds what a client may send before it has logged in.
const maxLoginMessage = 64 << 10

// password is a secret, with the sslmode in which one PostgreSQL server gets it.
type password struct{ name, placeholder, value, sslMode string }

// passwords lists the secrets that may be sent to a target as a PostgreSQL password. That includes a secret for the target's exact
// host and port, since such a secret need not say which protocol is spoken there.
func (p *Proxy) passwords(target netrule.Target) (found []password) {
	for _, secret := range p.spec.Secrets {
		for _, database := range secret.Databases {
			if database.Is(target) {
				found = append(found, password{secret.Name, secret.Placeholder, secret.Value, database.SSLMode})
			}
		}
		if slices.ContainsFunc(secret.TLS, func(pattern netrule.Pattern) bool { return netrule.Target(pattern).Is(target) }) {
			found = append(found, password{secret.Name, secret.Placeholder, secret.Value, ""})
		}
	}
	return found
}

// isDatabase reports whether the target is known to be PostgreSQL, whose clients speak first.
func (p *Proxy) isDatabase(target netrule.Target) bool {
	return p.passwords(target) != nil && !p.guarded(target)
}

// beginsPostgres reports whether a client's first bytes are PostgreSQL's: a small length, and then the major version 3 or the 1234
// that marks a special request.
func beginsPostgres(first []byte) bool {
	return len(first) >= 8 && string(first[:2]) == "\x00\x00" && (string(first[4:6]) == "\x00\x03" || string(first[4:6]) == "\x04\xd2")
}

// carryPostgres keeps the real password out of the sandbox. It acts as the server while the client logs in with a placeholder. It
// then logs in to the real server with the real password. So no challenge or proof enters the sandbox. After that, bytes pass
// through unchanged.
func (p *Proxy) carryPostgres(c *client, e *entry) error {
	_ = c.SetDeadline(time.Now().Add(setupTimeout))
	inside, backend, first, err := p.greetPostgres(c)
	if err != nil {
		return err
	}
	startup, ok := first.(*pgproto3.StartupMessage)
	if !ok {
		return p.cancelQuery(first, e)
	}
	given, err := askPassword(backend, startup)
	if err != nil {
		return err
	}
	_ = c.SetDeadline(time.Time{})
	server, err := p.logIn(e, startup.Parameters, given)
	if err != nil {
		failure := &pgproto3.ErrorResponse{Severity: "FATAL", Code: "08006", Message: "spore: " + e.keys.String(err.Error())}
		if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
			failure.Code, failure.Message = refused.Code, e.keys.String(refused.Message)
		}
		e.end(err)
		backend.Send(failure)
		return backend.Flush()
	}
	backend.Send(&pgproto3.AuthenticationOk{})
	for _, name := range slices.Sorted(maps.Keys(server.ParameterStatuses)) {
		backend.Send(&pgproto3.ParameterStatus{Name: name, Value: server.ParameterStatuses[name]})
	}
	backend.Send(&pgproto3.BackendKeyData{ProcessID: server.PID, SecretKey: server.SecretKey})
	backend.Send(&pgproto3.ReadyForQuery{TxStatus: server.TxStatus})
	_ = backend.Flush() // a failure shows again in splice
	if inside == net.Conn(c) {
		inside = c.Conn
	}
	p.splice(inside, c.unread, server.Conn, e)
	return nil
}

// greetPostgres negotiates encryption, and returns the client's first message after that.
func (p *Proxy) greetPostgres(c *client) (inside net.Conn, backend *pgproto3.Backend, first pgproto3.FrontendMessage, err error) {
	inside = c
	for range 3 { // GSSAPI is declined, TLS is accepted, and then it starts
		backend = pgproto3.NewBackend(byteAtATime{inside}, inside)
		backend.SetMaxBodyLen(maxLoginMessage)
		if first, err = backend.ReceiveStartupMessage(); err != nil {
			return nil, nil, nil, err
		}
		switch first.(type) {
		case *pgproto3.GSSEncRequest:
			_, err = io.WriteString(inside, "N")
		case *pgproto3.SSLRequest:
			if _, err = io.WriteString(inside, "S"); err == nil {
				inside, err = p.handshake(c)
			}
		default:
			return inside, backend, first, nil
		}
		if err != nil {
			return nil, nil, nil, err
		}
	}
	return nil, nil, nil, errors.New("the client did not start to log in")
}

// askPassword asks the client for its password. It limits the client to version 3.0 of the protocol, which every server speaks.
func askPassword(backend *pgproto3.Backend, startup *pgproto3.StartupMessage) (string, error) {
	var options []string
	for name := range startup.Parameters {
		if strings.HasPrefix(name, "_pq_.") {
			options = append(options, name)
			delete(startup.Parameters, name)
		}
	}
	if startup.ProtocolVersion != pgproto3.ProtocolVersion30 || options != nil {
		backend.Send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: options})
	}
	backend.Send(&pgproto3.AuthenticationCleartextPassword{})
	if err := errors.Join(backend.Flush(), backend.SetAuthType(pgproto3.AuthTypeCleartextPassword)); err != nil {
		return "", err
	}
	reply, _ := backend.Receive()
	if given, ok := reply.(*pgproto3.PasswordMessage); ok {
		return given.Password, nil
	}
	return "", errors.New("the client gave no password")
}

// cancelQuery passes on a request to cancel a query. The request contains only the key that the server gave to a session.
func (p *Proxy) cancelQuery(request pgproto3.FrontendMessage, e *entry) error {
	packet, err := request.Encode(nil)
	if err != nil {
		return err
	}
	upstream, err := p.reach(e)
	if err != nil {
		return err
	}
	defer upstream.Close()
	_ = upstream.SetDeadline(time.Now().Add(setupTimeout))
	if _, err = upstream.Write(packet); err == nil {
		_, _ = upstream.Read(make([]byte, 1)) // the server closes once it has acted
	}
	return err
}

// logIn opens a session with the secret that a placeholder stands for. Any other password is sent unchanged.
func (p *Proxy) logIn(e *entry, parameters map[string]string, given string) (*pgconn.HijackedConn, error) {
	if err := p.admitChange(e, ""); err != nil {
		return nil, err
	}
	known := p.passwords(e.Target)
	chosen := password{value: given, sslMode: known[0].sslMode}
	if at := slices.IndexFunc(known, func(one password) bool { return one.placeholder == given }); at >= 0 {
		chosen, e.Secrets = known[at], []string{known[at].name}
	}
	if err := e.beforeSend(); err != nil {
		return nil, err
	}
	// ParseConfig finds nothing else to use: the broker's environment has no PG variables, and these settings need no file.
	config, err := pgconn.ParseConfig("host=server user=user password=password sslmode=disable max_protocol_version=3.0")
	if err != nil {
		return nil, err
	}
	config.Host, config.Port, config.Password = e.Host, e.Port, chosen.value
	config.User, config.Database, config.RuntimeParams = parameters["user"], parameters["database"], parameters
	delete(parameters, "user")
	delete(parameters, "database")
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil } // dial vets the addresses
	dialled := false
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := p.dial(ctx, e.Target)
		if dialled = err == nil; dialled {
			e.dialled(conn)
		}
		return conn, err
	}
	p.secure(config, chosen.sslMode)
	ctx, cancel := context.WithTimeout(p.ctx, setupTimeout)
	defer cancel()
	session, err := pgconn.ConnectConfig(ctx, config)
	if _, refused := errors.AsType[*pgconn.PgError](err); err != nil && !refused && dialled && chosen.sslMode == "" && config.Fallbacks == nil {
		return nil, fmt.Errorf("the password goes only over verified TLS, unless the secret is set for postgres://%s?sslmode=require or disable: %w", e.Target, errors.Unwrap(err))
	}
	if err != nil {
		return nil, err
	}
	if err := session.SyncConn(ctx); err != nil {
		return nil, errors.Join(err, session.Close(ctx))
	}
	return session.Hijack()
}

// secure applies an sslmode. By default the server's certificate is verified, except on loopback, where nobody can listen in.
func (p *Proxy) secure(config *pgconn.Config, sslMode string) {
	address, _ := netip.ParseAddr(config.Host)
	loopback := sslMode == "" && (config.Host == "localhost" || address.IsLoopback())
	config.Fallbacks = nil
	if sslMode != "disable" {
		config.TLSConfig = &tls.Config{ServerName: config.Host, RootCAs: p.outside.Roots, InsecureSkipVerify: loopback || sslMode == "require"} //nolint:gosec // as in libpq
	}
	if loopback {
		config.Fallbacks = []*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port}}
	}
}
