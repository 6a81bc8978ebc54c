package browser

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/fault"
)

// find gives the handle of the element with a number from Read, or of the first that a selector matches.
func (p *Page) find(target string) (object string, err error) {
	if number, err := strconv.Atoi(strings.Trim(target, "[]")); err == nil {
		var found struct{ Object struct{ ObjectID string } }
		_ = p.call("DOM.resolveNode", args{"backendNodeId": number}, &found)
		object = found.Object.ObjectID
	} else {
		selector, _ := json.Marshal(target)
		found, err := p.script("Runtime.evaluate", args{"expression": "document.querySelector(" + string(selector) + ")"})
		if err != nil {
			return "", err
		}
		object = found.Result.ObjectID
	}
	if object == "" {
		return "", fault.New(Failed, "the page has no element %.200q", target).Hint("read shows what it has now")
	}
	return object, nil
}

// Click uses the mouse, as a person would.
func (p *Page) Click(target string) error {
	object, err := p.find(target)
	if err != nil {
		return err
	}
	var shape struct{ Quads [][8]float64 }
	_ = p.call("DOM.scrollIntoViewIfNeeded", args{"objectId": object}, nil) // what cannot be scrolled to has no shape either
	if p.call("DOM.getContentQuads", args{"objectId": object}, &shape) != nil || len(shape.Quads) == 0 {
		return fault.New(Failed, "%.200s is not visible", target).Hint("to pick from a list, use type")
	}
	corners := shape.Quads[0]
	mouse := func(kind string) error {
		return p.call("Input.dispatchMouseEvent", args{
			"type": kind, "x": (corners[0] + corners[4]) / 2, "y": (corners[1] + corners[5]) / 2, "button": "left", "clickCount": 1,
		}, nil)
	}
	return p.act(func() error { return cmp.Or(mouse("mousePressed"), mouse("mouseReleased")) })
}

// prepareField focuses a field and selects its text. Where keys cannot give the value, it sets that and returns true.
const prepareField = `function(text) {
	if (this.disabled || this.readOnly) throw new Error("this field cannot be changed");
	this.focus();
	const set = value => {
		this.value = value;
		if (this.value !== value) throw new Error("this " + this.type + " field does not take that value");
		for (const kind of ["input", "change"]) this.dispatchEvent(new Event(kind, {bubbles: true}));
		return true;
	};
	if (this.tagName === "SELECT") {
		const options = [...this.options], chosen = options.find(o => o.label === text) ?? options.find(o => o.value === text);
		if (!chosen) throw new Error("its options are: " + options.map(o => o.label).join(", "));
		return set(chosen.value);
	}
	if (["date", "time", "datetime-local", "month", "week", "color", "range"].includes(this.type)) return set(text);
	if (!this.matches(":read-write")) throw new Error("this is not a field for text");
	this.select ? this.select() : getSelection().selectAllChildren(this);
	return false;
}`

// Type replaces what a field holds.
func (p *Page) Type(target, text string) error {
	object, err := p.find(target)
	if err != nil {
		return err
	}
	return p.act(func() error {
		done, err := p.script("Runtime.callFunctionOn", args{"objectId": object, "functionDeclaration": prepareField, "arguments": []args{{"value": text}}})
		if err != nil || string(done.Result.Value) == "true" {
			return err
		}
		return p.call("Input.insertText", args{"text": text}, nil)
	})
}

// Enter presses that key.
func (p *Page) Enter() error {
	key := func(kind, text string) error {
		return p.call("Input.dispatchKeyEvent", args{"type": kind, "key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13, "text": text}, nil)
	}
	return p.act(func() error { return cmp.Or(key("keyDown", "\r"), key("keyUp", "")) })
}
