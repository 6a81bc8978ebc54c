package acp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
)

// SmokeTest acts as an editor that sends one prompt in dir, reports each update, and denies each permission.
func SmokeTest(ctx context.Context, options Options, dir, prompt string, report io.Writer) error {
	requests, toServer := io.Pipe()
	answers, fromServer := io.Pipe()
	options.CancelOnExit = true
	served := make(chan struct{})
	go func() {
		defer close(served)
		Serve(ctx, options, requests, fromServer, report)
		_, _ = requests.Close(), fromServer.Close()
	}()
	defer func() {
		_ = toServer.Close()
		<-served
	}()
	editor := newConn(toServer)
	go editor.read(answers, func(f frame) {
		var params struct{ Update json.RawMessage }
		if json.Unmarshal(f.Params, &params) != nil || params.Update == nil {
			params.Update = f.Params
		}
		fmt.Fprintln(report, plain.Text(f.Method+" "+string(params.Update)))
		if f.ID != nil {
			go editor.answer(f.ID, map[string]any{"outcome": map[string]string{"outcome": "selected", "optionId": "deny"}}, nil)
		}
	})

	var session sdk.NewSessionResponse
	var ending sdk.PromptResponse
	err := editor.start("initialize", sdk.InitializeRequest{ProtocolVersion: 1})(ctx, &struct{}{})
	if err == nil {
		err = editor.start("session/new", sdk.NewSessionRequest{Cwd: dir, McpServers: []sdk.McpServer{}})(ctx, &session)
	}
	if err == nil {
		err = editor.start("session/prompt", sdk.PromptRequest{SessionId: session.SessionId, Prompt: []sdk.ContentBlock{sdk.TextBlock(prompt)}})(ctx, &ending)
	}
	switch {
	case err != nil:
		return fault.New(fault.SmokeTestFailed, "%w", err)
	case ending.StopReason != sdk.StopReasonEndTurn:
		return fault.New(fault.SmokeTestFailed, "the turn ended as %s", ending.StopReason).Hint("see spore show %s", session.SessionId)
	}
	fmt.Fprintf(report, "spore-acp: the smoke test passed, in the spore %s\n", session.SessionId)
	return nil
}
