package browser

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
)

// ServeVerb is the argument with which the program runs Serve.
const ServeVerb = "serve"

// announcement is the start of the line on which Chromium prints its address.
const announcement = "DevTools listening on "

// preferences turn off those of Chromium's own requests to Google that no flag turns off.
const preferences = `{"alternate_error_pages": {"enabled": false}, "safebrowsing": {"enabled": false}, "signin": {"allowed": false},
	"credentials_enable_service": false, "net": {"network_prediction_options": 2}}`

func findChromium() (string, error) {
	for _, name := range []string{"chromium", "chromium-headless-shell", "google-chrome", "chromium-browser"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fault.New(fault.BrowserFailed, "Chromium is not installed").Hint("the user can install it, as with apt install chromium; the snap package does not work")
}

// launch starts the server, and gives Chromium's address.
func (s *Session) launch(ctx context.Context) (endpoint string, err error) {
	if _, err := findChromium(); err != nil {
		return "", err
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	said, stderr, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer said.Close()
	server := exec.Command(self, ServeVerb)
	server.Stderr, server.Dir, server.SysProcAttr = stderr, s.dir, &syscall.SysProcAttr{Setsid: true}
	err = server.Start()
	if _ = stderr.Close(); err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { _ = said.Close() })()
	var complaints string
	for lines := bufio.NewScanner(said); lines.Scan(); {
		if endpoint, found := strings.CutPrefix(lines.Text(), announcement); found {
			return endpoint, nil
		}
		complaints = plain.Tail(complaints+lines.Text()+" ", 600)
	}
	_ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL)
	return "", fault.New(fault.BrowserFailed, "Chromium did not start: %s", plain.Line(complaints, 600))
}

// Serve runs Chromium behind a relay to the sandbox's proxy, until it ends.
func (s *Session) Serve() error {
	chromium, err := findChromium()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go s.relay(listener)
	home, err := os.MkdirTemp(s.dir, profileDir)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(home) }()
	if err := cmp.Or(os.Mkdir(home+"/Default", 0o700), os.WriteFile(home+"/Default/Preferences", []byte(preferences), 0o600)); err != nil {
		return err
	}
	command := exec.Command(chromium, append(flags(home, listener.Addr().String()), "about:blank")...)
	command.Env = append(os.Environ(), "HOME="+home, "XDG_CONFIG_HOME="+home, "XDG_CACHE_HOME="+home)
	said, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	// The command that started this process reads stderr only until it has the address. A write after that would end this process.
	for lines := bufio.NewScanner(said); lines.Scan(); {
		endpoint, listening := strings.CutPrefix(lines.Text(), announcement)
		if listening {
			if err := acceptDialogs(endpoint); err != nil {
				return err
			}
		}
		if fmt.Fprintln(os.Stderr, lines.Text()); listening {
			break
		}
	}
	_, _ = io.Copy(io.Discard, said)
	return command.Wait()
}

func flags(profile, relay string) []string {
	all := []string{
		"--headless", "--user-data-dir=" + profile, "--remote-debugging-port=0", "--proxy-server=http://" + relay, "--window-size=1280,900",
		// Chromium's own sandbox needs user namespaces, which spore's sandbox forbids.
		"--no-sandbox", "--no-zygote", "--disable-gpu", "--disable-crash-reporter", "--disable-breakpad",
		// Only pages may use the network, and not Chromium's own services.
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-extensions",
		"--disable-default-apps", "--disable-domain-reliability", "--no-pings", "--password-store=basic", "--component-updater=url-source=about:blank",
		"--disable-features=NetworkTimeServiceQuerying,OptimizationHints,AutofillServerCommunication,Translate,MediaRouter,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable",
	}
	if key := proxyCAHash(); key != "" {
		all = append(all, "--ignore-certificate-errors-spki-list="+key)
	}
	return all
}

// proxyCAHash returns the hash of the key of the proxy's CA. The proxy signs with that key for hosts whose requests it has to
// read. Chromium reads no bundle of CA certificates, so a hash is the only way to make it trust one.
func proxyCAHash() string {
	bundle, _ := os.ReadFile(os.Getenv("SSL_CERT_FILE"))
	first, _ := pem.Decode(bundle)
	if first == nil {
		return ""
	}
	// The hash must not be a public CA's, since any server could then include that certificate and be trusted.
	authority, err := x509.ParseCertificate(first.Bytes)
	if err != nil || !strings.HasPrefix(authority.Subject.CommonName, "spore turn ") {
		return ""
	}
	sum := sha256.Sum256(authority.RawSubjectPublicKeyInfo)
	return base64.StdEncoding.EncodeToString(sum[:])
}
