package guest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

func TestBuiltInTemplatesKeepValuesAsText(t *testing.T) {
	for _, name := range Names(t.TempDir()) {
		template, err := Load(t.TempDir(), name)
		if err != nil {
			t.Fatal(err)
		}
		launch := template.Fill(Values{Route: protocol.Route{ID: `a"b$(key)`, API: template.APIs[0]}, Key: "k", Identity: "x\ny"})
		if strings.HasSuffix(launch.Config, ".json") && !json.Valid([]byte(launch.Text)) {
			t.Errorf("%s: %s", name, launch.Text)
		}
		if all := launch.Text + strings.Join(launch.Env, " "); !strings.Contains(all, `b$(key)`) || !template.TakesIdentity() || len(launch.Resume) == 0 {
			t.Errorf("%s: %+v", name, launch)
		}
	}
}

func TestABadTemplateSaysWhy(t *testing.T) {
	for fields, want := range map[string]string{
		"apis: [chat]":                               "command",
		"apis: [chats]\ncommand: [a]":                "chat",
		"apis: [chat]\ncommand: []":                  "must name a program",
		"apis: [chat]\ncommand: [a, $(mdl)]":         "$(mdl)",
		"apis: [chat]\ncommand: [a]\nenv: [A]":       "NAME=value",
		"apis: [chat]\ncommand: [a]\nconfig: ../a.b": "state directory",
	} {
		template := &Template{apiNames: map[protocol.API]string{}}
		if err := template.parse("a.cmk", []byte("---\n"+fields+"\n---\n")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", fields, err)
		}
	}
}

func TestAConfigMayBeginLikeAField(t *testing.T) {
	for fields, refused := range map[string]bool{"config: a.yaml\n": false, "": true} {
		template := &Template{apiNames: map[protocol.API]string{}}
		if err := template.parse("a.cmk", []byte("---\napis: [chat]\ncommand: [a]\n"+fields+"---\nenv:\n  A: b\n")); (err != nil) != refused {
			t.Errorf("%q: %v", fields, err)
		}
	}
}

func TestReplayKeepsWithinItsBounds(t *testing.T) {
	turns := []Turn{{"c", "3"}, {"b", "2"}, {"a", "1"}}
	for limit, want := range map[int]string{
		60: "User: a\nAssistant: 1\n\nUser: b\nAssistant: 2\n\nUser: c\nAssistant: 3",
		59: "[1 earlier turn(s) left out]\n\nUser: b\nAssistant: 2\n\nUser: c\nAssistant: 3",
		14: "[2 earlier turn(s) left out]\n\nUser: c\n[...]\ntant: 3",
		0:  "",
	} {
		if got := Replay(turns, 0, limit); got != want {
			t.Errorf("%d: %q", limit, got)
		}
	}
}

func TestCallsAreShownLikeOurOwn(t *testing.T) {
	for call, want := range map[message.Call]string{
		{Name: "exec_command", Args: `{"cmd":"ls"}`}:                            "execute ls",
		{Name: "Edit", Args: `{"file_path":"/a"}`}:                              "edit /a",
		{Name: "read", Args: `{"filePath":"/a"}`}:                               "read /a",
		{Name: "apply_patch", Args: `{"input":"x\n*** Update File: a.go\n@@"}`}: "edit a.go",
		{Name: "plan", Args: `not JSON`}:                                        "other plan",
	} {
		if got := Describe(call); got.Category+" "+got.Title != want {
			t.Errorf("%v: %+v", call, got)
		}
	}
}
