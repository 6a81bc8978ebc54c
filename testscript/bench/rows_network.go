package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
)

func init() {
	register(row{"request", nil, proxiedRequest}, row{"download", nil, proxiedDownload}, row{"offline", nil, unusedNetwork})
}

const (
	requests     = 500
	downloadSize = 1 << 30
)

// fetch runs curl on a URL, directly if there is no rule, and returns the median of the seconds that its transfers took.
func (b *bench) fetch(rule, url string) (float64, error) {
	a, err := b.newAgent("curl")
	if err != nil {
		return 0, err
	}
	args := []string{"/usr/bin/curl", "--fail", "--silent", "--show-error", "--noproxy", "", "--output", os.DevNull, "--write-out", `%{time_total}\n`, url}
	if rule != "" {
		args = slices.Concat([]string{filepath.Join(b.bin, "spore-confine"), "--allow", rule, "--"}, args, []string{"--proxytunnel"})
	}
	out, _, err := execute(a.command(args...))
	if err != nil {
		return 0, err
	}
	return medianOf(out)
}

// threeWays times a URL directly, through a tunnel, and with each request seen.
func (b *bench) threeWays(server *httptest.Server, path string, runs int) ([]float64, error) {
	var samples []sample
	host := server.Listener.Addr().String()
	for _, rule := range []string{"", host, host + " GET"} {
		samples = append(samples, func() (float64, error) { return b.fetch(rule, server.URL+path) })
	}
	return interleave(runs, samples...)
}

func proxiedRequest(b *bench) ([]result, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok")) }))
	defer server.Close()
	m, err := b.threeWays(server, fmt.Sprintf("/[1-%d]", requests), b.runs)
	if err != nil {
		return nil, err
	}
	return []result{
		{"a kept-alive request, passed through", "µs", m[1] * 1e6, "direct", m[0] * 1e6, atMostMore(1000)},
		{"the same, checked and reported", "µs", m[2] * 1e6, "direct", m[0] * 1e6, atMostMore(1000)},
	}, nil
}

func proxiedDownload(b *bench) ([]result, error) {
	var mu sync.Mutex
	var failure error
	held := map[int]float64{}
	chunk := make([]byte, 1<<20)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(downloadSize))
		for i := range downloadSize / len(chunk) {
			if i == 64 || i == 1000 {
				size, err := residentMiB("spore-broker")
				mu.Lock()
				held[i], failure = max(held[i], size), errors.Join(failure, err)
				mu.Unlock()
			}
			_, _ = w.Write(chunk)
		}
	}))
	defer server.Close()
	m, err := b.threeWays(server, "/", (b.runs+4)/5)
	mu.Lock()
	defer mu.Unlock()
	if err = errors.Join(err, failure); err != nil {
		return nil, err
	}
	return []result{
		{"a 1 GB download, passed through", "ms", m[1] * 1e3, "direct", m[0] * 1e3, within(2)},
		{"the same, checked and reported", "ms", m[2] * 1e3, "direct", m[0] * 1e3, within(2)},
		{"the broker's RSS after 1000 MB", "MiB", held[1000], "64 MB", held[64], atMostMore(1)},
	}, nil
}

// unusedNetwork sets a turn that may reach nothing against those that could, but do not.
func unusedNetwork(b *bench) ([]result, error) {
	var samples []sample
	for _, rules := range []string{"", "*", "example.com GET"} {
		a, err := b.sporeWith("network: [" + rules + "]")
		if err != nil {
			return nil, err
		}
		samples = append(samples, func() (float64, error) { return turnTime(a) })
	}
	m, err := interleave(b.runs, samples...)
	if err != nil {
		return nil, err
	}
	return []result{
		{"a turn that leaves the network unused", "ms", m[1], "closed", m[0], within(1.1)},
		{"the same, with a CA for a method rule", "ms", m[2], "closed", m[0], target{}},
	}, nil
}
