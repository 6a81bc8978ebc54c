package egress

import (
	"crypto/sha1" //nolint:gosec // the format of a key store has it as a checksum
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/sandbox"
)

// Java reads no proxy variable and no PEM bundle, and no setting can give it a proxy's password. So it has a listener
// of its own that asks for no token, on another loopback address of the sandbox.
const (
	javaHost      = "127.0.0.2"
	trustFile     = "ca.jks"
	trustPassword = "changeit"
)

func hasJava(policy *sandbox.Policy) bool {
	return slices.ContainsFunc(policy.Tools, func(program string) bool { return filepath.Base(program) == "java" }) ||
		slices.ContainsFunc(policy.Path, func(dir string) bool {
			_, err := os.Stat(filepath.Join(dir, "java"))
			return err == nil
		})
}

// javaOptions are read by every JVM, and so by Maven's and Gradle's. Since 3.9, Maven has to be told to use them.
func (l *Link) javaOptions() string {
	_, port, _ := strings.Cut(l.address, ":")
	options := fmt.Sprintf("-Dhttp.proxyHost=%[1]s -Dhttp.proxyPort=%[2]s -Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]s -Dhttp.nonProxyHosts=%[3]s"+
		" -Daether.connector.http.useSystemProperties=true", javaHost, port, strings.ReplaceAll(l.direct, ",", "|"))
	if l.bundled {
		options += " -Djavax.net.ssl.trustStore=" + filepath.Join(l.dir, trustFile)
	}
	return "JAVA_TOOL_OPTIONS=" + options
}

// trustStore turns PEM certificates into a key store of the kind JKS, which every Java reads with no password.
func trustStore(bundle string) string {
	const magic, version, trustedEntry = 0xfeedfeed, 2, 2
	order := binary.BigEndian
	withText := func(b []byte, text string) []byte { return append(order.AppendUint16(b, uint16(len(text))), text...) }
	store := order.AppendUint32(order.AppendUint32(make([]byte, 0, len(bundle)), magic), version)
	countAt, count := len(store), 0
	store = order.AppendUint32(store, 0)
	for block, rest := pem.Decode([]byte(bundle)); block != nil; block, rest = pem.Decode(rest) {
		store = withText(order.AppendUint32(store, trustedEntry), strconv.Itoa(count))
		store = withText(order.AppendUint64(store, 0), "X.509")
		store = append(order.AppendUint32(store, uint32(len(block.Bytes))), block.Bytes...)
		count++
	}
	order.PutUint32(store[countAt:], uint32(count))
	sum := sha1.New() //nolint:gosec // as above
	for _, letter := range trustPassword {
		sum.Write(order.AppendUint16(nil, uint16(letter)))
	}
	sum.Write([]byte("Mighty Aphrodite"))
	sum.Write(store)
	return string(sum.Sum(store))
}
