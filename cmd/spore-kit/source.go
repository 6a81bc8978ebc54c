package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/door"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/protocol/source"
	"github.com/spore/spore/pkg/ui/cli"
)

const sourceUsage = "$SPORE_SOURCE NAME [--PARAMETER VALUE]... [--method M] [--path P] [--body TEXT|@FILE|-] [--out FILE|-]"

func init() {
	programs["source"] = program{"Call an endpoint whose key is held for you.\n\n\t" + sourceUsage +
		"\n\nA parameter that shares a flag's name is written --param NAME=VALUE. A status other than 2xx is exit 1.", &sourceProgram{}}
}

type sourceProgram struct {
	List bool     `help:"Print each source's methods, paths and parameters as a line of JSON."`
	Args []string `arg:"" optional:"" passthrough:"partial" help:"The source, then its flags."`
}

func (p *sourceProgram) Run() error {
	conn, err := door.Dial(nil)
	if err != nil {
		return err
	}
	if p.List {
		var offers []source.Offer
		err := conn.Call(context.Background(), source.MethodList, nil, &offers)
		for i := 0; err == nil && i < len(offers); i++ {
			err = cli.JSON(offers[i])
		}
		return err
	}
	call, out, err := parseCall(p.Args)
	if err != nil {
		return err
	}
	reply, err := fetchSource(conn, call)
	if err != nil {
		return err
	}
	if out == "-" {
		_, err = os.Stdout.Write(reply)
		return err
	}
	if err := os.WriteFile(out, reply, 0o644); err != nil {
		return textfile.OpenError(out, err).Hint("write to /tmp, or use wsexec")
	}
	_, err = fmt.Printf("%d bytes in %s\n", len(reply), out)
	return err
}

// parseCall reads the flags by hand, since any name can be a parameter.
func parseCall(args []string) (call source.Call, out string, err error) {
	if len(args) == 0 {
		return call, "", fault.New(fault.Usage, "no source is named").Hint("see $SPORE_SOURCE --list")
	}
	call, out = source.Call{Source: args[0], Params: url.Values{}}, "-"
	for args = args[1:]; len(args) > 0 && err == nil; args = args[1:] {
		flag, isFlag := strings.CutPrefix(args[0], "--")
		name, value, joined := strings.Cut(flag, "=")
		if !isFlag || name == "" || !joined && len(args) == 1 {
			return call, "", fault.New(fault.Usage, "%.80q is not a flag with a value", args[0]).Hint("write %s", sourceUsage)
		}
		if !joined {
			args = args[1:]
			value = args[0]
		}
		switch name {
		case "method":
			call.Method = value
		case "path":
			call.Path = value
		case "out":
			out = value
		case "body":
			call.Body, err = readBody(value)
		case "param":
			name, value, _ = strings.Cut(value, "=")
			fallthrough
		default:
			call.Params.Add(name, value)
		}
	}
	return call, out, err
}

func readBody(value string) ([]byte, error) {
	if value == "-" || value == "@-" {
		return textfile.ReadAll("the body", os.Stdin, source.MaxBody)
	}
	if path, ok := strings.CutPrefix(value, "@"); ok {
		return textfile.Read(path, source.MaxBody)
	}
	return []byte(value), nil
}

// fetchSource returns the body of a 2xx reply. It prints any other reply as an error.
func fetchSource(conn *rpc.Conn, call source.Call) ([]byte, error) {
	status, reply, err := callSource(conn, call)
	switch {
	case fault.Is(err, fault.Unreachable):
		cli.Notef("source: %s", err)
		return nil, cli.Failed
	case err == nil && status/100 != 2:
		cli.Notef("source: %s answered %d\n%s", call.Source, status, plain.Head(string(reply), 2000))
		return nil, cli.Failed
	}
	return reply, err
}

// callSource reads the whole reply before it returns, so that a failure leaves nothing half-written.
func callSource(conn *rpc.Conn, call source.Call) (status int, reply []byte, err error) {
	bodyOut, bodyIn, err := os.Pipe()
	if err != nil {
		return 0, nil, err
	}
	replyOut, replyIn, err := os.Pipe()
	if err != nil {
		return 0, nil, err
	}
	wait, err := conn.Start(source.MethodCall, call, bodyOut, replyIn)
	if rpc.CloseFiles([]*os.File{bodyOut, replyIn}); err != nil {
		return 0, nil, err
	}
	_, _ = io.Copy(bodyIn, bytes.NewReader(call.Body)) // if the body is refused, the result says why
	_ = bodyIn.Close()
	if reply, err = io.ReadAll(replyOut); err == nil {
		err = wait(context.Background(), &status)
	}
	return status, reply, err
}
