package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestOllamaURL(t *testing.T) {
	for host, want := range map[string]string{
		"box":               "http://box:11434/v1",
		":8000":             "http://127.0.0.1:8000/v1",
		"[::1]:8000":        "http://[::1]:8000/v1",
		"https://box.test/": "https://box.test/v1",
	} {
		if got := ollamaURL(host); got != want {
			t.Errorf("%q gives %s, want %s", host, got, want)
		}
	}
}

func TestFirstModel(t *testing.T) {
	for body, want := range map[string]string{`{"data":[{"id":"a:1b"},{"id":"b"}]}`: "a:1b", `{"data":null}`: "", `<html>`: ""} {
		local := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }))
		got, err := server{url: local.URL}.firstModel()
		local.Close()
		if got != want || (err == nil) != (want != "") {
			t.Errorf("%s gives %q, %v; want %q", body, got, err, want)
		}
	}
}
