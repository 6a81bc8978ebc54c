package config

import (
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
)

const postgresPort, postgresVariable = 5432, "PGPASSWORD"

// otherProtocols are the usual ports of services that the proxy cannot log in to.
var otherProtocols = map[uint16]string{
	21: "FTP", 22: "SSH", 25: "SMTP", 110: "POP3", 143: "IMAP", 389: "LDAP", 465: "SMTP", 587: "SMTP", 636: "LDAP", 993: "IMAP",
	995: "POP3", 1433: "SQL Server", 1521: "Oracle", 1883: "MQTT", 3306: "MySQL", 4222: "NATS", 5671: "AMQP", 5672: "AMQP",
	6379: "Redis", 8883: "MQTT", 9042: "Cassandra", 9092: "Kafka", 11211: "memcached", 27017: "MongoDB",
}

// bindHost adds one entry of Secret.For. It refuses a host to which the proxy could never send the value.
func bindHost(bound *protocol.Secret, text string) error {
	wrong := func(format string, args ...any) *fault.Error {
		return fault.New(fault.Usage, "secret %s: "+format, append([]any{bound.Name}, args...)...)
	}
	scheme, host, found := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "://")
	if !found {
		scheme, host = "", scheme
	}
	const supported = "a secret works over HTTP, HTTPS and PostgreSQL's protocol"
	database := scheme == "postgres" || scheme == "postgresql"
	if !database && !slices.Contains([]string{"", "http", "https"}, scheme) {
		return wrong("the proxy cannot log in to %.20s://", scheme).Hint(supported)
	}
	host, option, _ := strings.Cut(host, "?")
	if strings.Contains(host, "@") { // not quoted: it may hold the password
		return wrong("a host is written with no user or password").Hint("give the value on stdin")
	}
	pattern, err := netrule.ParsePattern(strings.TrimSuffix(host, "/"))
	database = database || scheme == "" && (pattern.Port == postgresPort || bound.Env == postgresVariable)
	sslMode, named := strings.CutPrefix(option, "sslmode=")
	switch {
	case err != nil:
		return wrong("%w", err).Hint("write it like --for api.github.com, or --for postgres://db.lan:5432")
	case option != "" && (!database || !named || !slices.Contains([]string{"disable", "require", "verify-full"}, sslMode)):
		return wrong("the one option is sslmode, for PostgreSQL").Hint("write ?sslmode=disable, require or verify-full")
	case database && pattern.Wild():
		return wrong("%s is not one PostgreSQL server", pattern).Hint("name each host")
	case database:
		if pattern.Port == 0 {
			pattern.Port = postgresPort
		}
		bound.Databases = append(bound.Databases, protocol.Database{Target: netrule.Target(pattern), SSLMode: sslMode})
	case pattern.Wild() && strings.Count(pattern.Host, ".") < 2:
		return wrong("%s would send the secret to anyone's server", pattern).Hint("name a host, or *.example.com")
	case scheme == "" && otherProtocols[pattern.Port] != "":
		return wrong("port %d is for %s, which the proxy cannot log in to", pattern.Port, otherProtocols[pattern.Port]).
			Hint(supported+"; if it serves HTTPS, write https://%s", pattern)
	case scheme == "" && pattern.Port == 80:
		return wrong("port 80 has no TLS, so the secret would never be sent").Hint("to send it in the clear, write http://%s", pattern)
	case scheme == "http":
		bound.Plain = append(bound.Plain, pattern)
	default:
		bound.TLS = append(bound.TLS, pattern)
	}
	return nil
}

// UsualVariable is the variable in which clients of the secret's hosts usually look for it, or empty if there is none.
func (s Secret) UsualVariable() string {
	var bound protocol.Secret
	for _, text := range s.For {
		_ = bindHost(&bound, text) // Check reports it
	}
	if bound.TLS != nil || bound.Plain != nil {
		return ""
	}
	return postgresVariable
}
