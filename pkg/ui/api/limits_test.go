package api

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/fault"
)

func TestConnectionPastTheLimitIsClosed(t *testing.T) {
	s := &server{}
	connect := func() (conn net.Conn, open bool) {
		conn, client := net.Pipe()
		t.Cleanup(func() { _ = client.Close() })
		go func() { _, _ = io.Copy(io.Discard, client) }()
		s.count(conn, http.StateNew)
		_, err := conn.Write([]byte("x"))
		return conn, err == nil
	}
	var first net.Conn
	for i := range maxConnections {
		conn, open := connect()
		if !open {
			t.Fatalf("connection %d was closed", i+1)
		} else if i == 0 {
			first = conn
		}
	}
	refused, open := connect()
	if open {
		t.Error("one past the limit is open")
	}
	s.count(refused, http.StateClosed)
	s.count(first, http.StateClosed)
	if _, open := connect(); !open {
		t.Error("a place that was freed is not given again")
	}
}

func TestBodiesShareOneAllowance(t *testing.T) {
	s, tooLarge := &server{}, errors.New("too large")
	read := func(size int) (func(), error) {
		// With no length, as a chunked body has.
		request := httptest.NewRequest(http.MethodPost, "/", io.MultiReader(strings.NewReader(strings.Repeat("x", size))))
		_, done, err := s.body(httptest.NewRecorder(), request, 100, tooLarge)
		return done, err
	}
	const others = maxBuffered - 150
	s.buffered.Store(others)
	held, err := read(100)
	if err != nil {
		t.Fatal(err)
	}
	done, err := read(100)
	if done(); !fault.Is(err, fault.Unavailable) {
		t.Errorf("past the allowance: %v", err)
	}
	held()
	done, err = read(101)
	if done(); !errors.Is(err, tooLarge) {
		t.Errorf("past its own limit: %v", err)
	}
	if left := s.buffered.Load(); left != others {
		t.Errorf("%d bytes were not given back", left-others)
	}
}
