package browser

import (
	"context"
	"encoding/json"
)

// acceptDialogs answers the dialogs that open between commands. Such a dialog stops its page, and a later command could not see
// it.
func acceptDialogs(endpoint string) error {
	w, err := dial(context.Background(), endpoint)
	if err != nil {
		return err
	}
	w.onEvent = func(m message) {
		var event struct{ SessionID, DefaultPrompt string }
		_ = json.Unmarshal(m.Params, &event)
		switch m.Method {
		case "Target.attachedToTarget":
			_ = w.send(event.SessionID, "Page.enable", nil)
		case "Page.javascriptDialogOpening":
			w.acceptDialog(m.SessionID, event.DefaultPrompt)
		}
	}
	err = w.call("", "Target.setAutoAttach", args{"autoAttach": true, "flatten": true, "waitForDebuggerOnStart": false, "filter": []args{{"type": "page"}}}, nil)
	go func() {
		for m := range w.incoming {
			w.onEvent(m)
		}
	}()
	return err
}

// acceptDialog waits for no reply, since another connection may have answered the dialog first.
func (w *wire) acceptDialog(session, text string) {
	_ = w.send(session, "Page.handleJavaScriptDialog", args{"accept": true, "promptText": text})
}
