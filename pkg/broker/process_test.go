package broker

import (
	"encoding/pem"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/testscript/mockprovider"
)

func today(limit money.Micros) protocol.ModelCall {
	return protocol.ModelCall{Ceilings: protocol.Ceilings{Day: limit}}
}

func TestFiftyBrokersRaceForTheLastDollar(t *testing.T) {
	route, _ := play(t, "lab", using(9, 7000)) // a little over 7 cents
	stateDir := t.TempDir()
	var runners []*runner
	for range 50 {
		runners = append(runners, asProcess(t, stateDir))
	}
	var runs []*openRun
	for _, runner := range runners {
		runs = append(runs, runner.open(route))
	}
	var waits []func() protocol.ModelResult
	for _, run := range runs {
		waits = append(waits, run.start(today(money.Dollar)))
	}
	var total money.Micros
	var answered int
	for _, wait := range waits {
		result := wait()
		if total += cost(result); result.Failure == nil {
			answered++
		} else {
			wantFailure(t, result, fault.SpendLimit)
		}
	}
	want(t, "answers", answered, 14)
	want(t, "ledger", runners[0].spentToday(), total)
	if total > money.Dollar {
		t.Fatalf("spent %s of a dollar", total)
	}
}

func TestKilledBrokerIsChargedForItsTime(t *testing.T) {
	route, _ := play(t, "lab", mockprovider.Reply{Text: "so far", Hang: true}, using(9, 10))
	route.Price.MaxOutput = 8192
	stateDir := t.TempDir()
	victim, survivor := asProcess(t, stateDir), asProcess(t, stateDir)
	doomed, began := victim.open(route), time.Now()
	doomed.start(today(10 * cent))
	<-doomed.deltas
	wait := survivor.open(route).start(today(10 * cent))
	want(t, "spent while in flight", survivor.spentToday(), "$0.00")

	must(t, victim.process.Process.Signal(syscall.SIGKILL))
	wantAnswer(t, wait())
	const rest = 9*2 + 9*2 + 10*10
	spent, longest := survivor.spentToday(), int64(time.Since(began).Seconds()+1)
	if written := int64(spent-rest) / 10; written < minimalOutput || written > minimalOutput+longest*assumedTokenRate {
		t.Fatalf("charged for %d tokens within %d seconds", written, longest)
	}
}

func TestRunnersDeathSettlesWhatWasSeen(t *testing.T) {
	route, _ := play(t, "lab", mockprovider.Reply{Text: "so far", Hang: true})
	runner := asProcess(t, t.TempDir())
	run := runner.open(route)
	run.start(protocol.ModelCall{})
	<-run.deltas
	runner.control.Close()
	must(t, runner.process.Wait())
	if spent := runner.spentToday(); spent == 0 || spent > cent/10 {
		t.Fatalf("spent %s, want a few tokens' worth", spent)
	}
}

func TestConfinedToItsOwnFiles(t *testing.T) {
	stateDir, secret := t.TempDir(), filepath.Join(t.TempDir(), "secret")
	own := filepath.Join(stateDir, "own")
	must(t, os.WriteFile(own, nil, 0o600))
	must(t, os.WriteFile(secret, nil, 0o600))
	reader := exec.Command(os.Args[0], own, secret)
	reader.Env = []string{"BROKER_STATE=" + stateDir}
	output, err := reader.Output()
	must(t, err)
	want(t, "readable", strings.Fields(string(output)), "[true false]")
}

func TestTrustsTheHostsAuthorities(t *testing.T) {
	route, mock := play(t, "lab", using(1, 1))
	server := httptest.NewTLSServer(mock)
	defer server.Close()
	route.URL = server.URL
	file, dir := filepath.Join(t.TempDir(), "ca.pem"), t.TempDir()
	must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	must(t, os.Symlink(file, filepath.Join(dir, "ca.0")))
	for _, variable := range []string{"SSL_CERT_FILE=" + file, "SSL_CERT_DIR=" + dir} {
		wantAnswer(t, asProcess(t, t.TempDir(), variable).open(route).ask(protocol.ModelCall{}))
	}
	wantFailure(t, asProcess(t, t.TempDir()).open(route).ask(protocol.ModelCall{}), fault.NetError)
}

func TestUsesTheHostsProxy(t *testing.T) {
	// A plain proxy is sent the whole request, so the mock can stand in for it.
	route, mock := play(t, "lab", using(1, 1))
	runner := asProcess(t, t.TempDir(), "HTTP_PROXY="+route.URL)
	route.URL = "http://provider.invalid/v1"
	wantAnswer(t, runner.open(route).ask(protocol.ModelCall{}))
	want(t, "requests", len(mock.Requests()), 1)
}

// BenchmarkTurn is a broker's whole life, with one paid call.
func BenchmarkTurn(b *testing.B) {
	route := protocol.Route{Model: "script/s", ID: "s", API: protocol.Script, Script: `{"text": "hi", "cost": 0.01}`}
	stateDir := b.TempDir()
	var cpu time.Duration
	for b.Loop() {
		runner := asProcess(b, stateDir)
		run := runner.open(route)
		wantAnswer(b, run.ask(protocol.ModelCall{}))
		runner.control.Close()
		must(b, runner.process.Wait())
		run.Close()
		cpu += runner.process.ProcessState.UserTime() + runner.process.ProcessState.SystemTime()
	}
	b.ReportMetric(float64(cpu)/float64(b.N), "cpu-ns/op")
}
