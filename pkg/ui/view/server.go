// Package view serves a read-only page about a user's spores, on loopback. spore-view(1) describes it.
package view

import (
	"context"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/logs"
)

//go:embed page/*.html page/*.css page/*.js page/*.svg
var files embed.FS

// policy is the Content-Security-Policy. It allows only the page's own files. It also requires Trusted Types and allows none
// to be made, so no script can turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Serve answers the requests whose path starts with /TOKEN/, until ctx ends.
// A cookie would not do for the token: a browser sends it to every port of a host.
func Serve(ctx context.Context, listener net.Listener, host *spore.Host, launcher *rpc.Conn, token string) error {
	web := &http.Server{
		Handler: guard(token, routes(host, launcher)), MaxHeaderBytes: 64 << 10,
		ReadTimeout: 10 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: time.Minute,
	}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func routes(host *spore.Host, launcher *rpc.Conn) http.Handler {
	page, _ := fs.Sub(files, "page")
	d := data{host, launcher}
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServerFS(page))
	for name, give := range map[string]answer{
		"spores": d.spores, "spend": d.spend, "needs": d.needs, "turns": d.turns, "timeline": d.timeline, "cell": d.cell, "cells": d.cells,
		"output": d.output, "diff": d.diff, "items": d.items, "item": d.item, "search": d.search, "wait": d.wait,
	} {
		mux.Handle("/api/"+name, give)
	}
	return mux
}

func guard(token string, next http.Handler) http.Handler {
	next = http.StripPrefix("/"+token, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer",
			"Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		given, _, slashed := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch origin := r.Header.Get("Origin"); {
		case !isLocal(r.Host):
			http.Error(w, "spore view answers only to localhost and loopback addresses.", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "spore view answers no other site.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1:
			http.Error(w, "Open the whole address that spore view printed. It is new each time.", http.StatusForbidden)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			w.Header().Set("Allow", "GET, HEAD")
			http.Error(w, "spore view only reads.", http.StatusMethodNotAllowed)
		case !slashed:
			http.Redirect(w, r, "/"+token+"/", http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isLocal accepts only localhost and loopback addresses, because someone else's DNS could point any other name here. Any
// port is accepted, since an ssh tunnel may change it.
func isLocal(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, _ := netip.ParseAddr(name)
	return address.IsLoopback() || strings.EqualFold(name, "localhost")
}

// answer serves a function's result as JSON.
type answer func(context.Context, *query) (any, error)

func (a answer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	q := &query{Values: r.URL.Query()}
	value, err := a(r.Context(), q)
	if q.err != nil {
		err = q.err
	}
	if r.Context().Err() != nil {
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		failure := fault.From(err, fault.Internal)
		switch failure.Type {
		case fault.Usage, fault.BadName:
			w.WriteHeader(http.StatusBadRequest)
		case fault.NotFound, fault.UnknownSpore:
			w.WriteHeader(http.StatusNotFound)
		default:
			logs.Error(err)
			w.WriteHeader(http.StatusInternalServerError)
		}
		value = map[string]any{"error": failure.Error(), "type": failure.Type}
	}
	_ = json.NewEncoder(w).Encode(value)
}
