package browser

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
)

// find returns the handle of an element. The target is a number from Read, or a selector whose first match is used.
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
		return "", fault.New(fault.BrowserFailed, "the page has no element %.200q", target).Hint("read shows what it has now")
	}
	return object, nil
}

// on calls a function with an element as its this.
func (p *Page) on(object, function string, result any, arguments ...args) error {
	reply, err := p.script("Runtime.callFunctionOn", args{
		"objectId": object, "functionDeclaration": function, "arguments": append([]args{}, arguments...), "returnByValue": true,
	})
	if err != nil {
		return err
	}
	return json.Unmarshal(reply.Result.Value, result)
}

//go:embed click.js
var aimScript string

// Click clicks with the mouse, as a person would. It does not click if the mouse would hit something other than the target.
func (p *Page) Click(target string) error {
	object, err := p.find(target)
	if err != nil {
		return err
	}
	var point struct {
		X, Y          float64
		Download      bool
		Problem, Next string
	}
	mouse := func(kind, button string) error {
		return p.call("Input.dispatchMouseEvent", args{"type": kind, "x": point.X, "y": point.Y, "button": button, "clickCount": 1}, nil)
	}
	for range 2 { // moving the mouse there may move the target, or cover it
		if err := p.on(object, aimScript, &point); err != nil {
			return err
		}
		if point.Problem != "" {
			return fault.New(fault.BrowserFailed, "%.200s %s", target, plain.Line(point.Problem, 300)).Hint("%s", plain.Line(point.Next, 100))
		}
		if err := mouse("mouseMoved", "none"); err != nil {
			return err
		}
	}
	return p.act(func() error {
		if err := cmp.Or(mouse("mousePressed", "left"), mouse("mouseReleased", "left")); err != nil || !point.Download {
			return err
		}
		return p.expectDownload()
	})
}

// prepareField focuses a field and selects its text. If the field's value cannot be typed, the script sets the value and returns
// true.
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
	if (!this.getRootNode().activeElement?.contains(this) || !this.isContentEditable && this.getRootNode().activeElement !== this)
		throw new Error("this field cannot be focused: it is hidden, or behind a dialog");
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
		var done bool
		if err := p.on(object, prepareField, &done, args{"value": text}); err != nil || done {
			return err
		}
		if err := p.write(text); err != nil {
			return err
		}
		return p.checkField(object, target, text)
	})
}

// write inserts text all at once, however long it is. Only the last character is a real key press, for pages that wait for one.
func (p *Page) write(text string) error {
	if text == "" {
		return p.press("Backspace", 8, "")
	}
	last, size := utf8.DecodeLastRuneInString(text)
	key, typed, code := string(last), string(last), 0
	if unicode.IsControl(last) { // as keys, these would submit the form or leave the field
		key, typed, size = "Unidentified", "", 0
	} else if last < utf8.RuneSelf && (unicode.IsLetter(last) || unicode.IsDigit(last)) {
		code = int(unicode.ToUpper(last))
	}
	if start := text[:len(text)-size]; start != "" {
		if err := p.call("Input.insertText", args{"text": start}, nil); err != nil {
			return err
		}
	}
	return p.press(key, code, typed)
}

const describeField = `function() { return {held: this.isContentEditable ? this.innerText : this.value, type: this.type, maxLength: this.maxLength} }`

// checkField fails if the field lacks some of the typed text. A page may add characters, as when it formats a telephone number.
func (p *Page) checkField(object, target, text string) error {
	var field struct {
		Held, Type string
		MaxLength  int
	}
	if p.on(object, describeField, &field) != nil {
		return nil //nolint:nilerr // the page has acted on the text, and gone
	}
	held, wanted := strings.Join(strings.Fields(field.Held), " "), strings.Join(strings.Fields(text), " ")
	if held == wanted {
		return nil
	}
	shown := fmt.Sprintf("%.200q", field.Held)
	if field.Type == "password" {
		shown = fmt.Sprintf("%d characters", utf8.RuneCountInString(field.Held))
	}
	next := "the page limits what it takes"
	switch {
	case wanted != "" && within(strings.ToLower(wanted), strings.ToLower(held)):
		p.Remarks = append(p.Remarks, "The page changed the text to "+shown+".")
		return nil
	case field.MaxLength > 0 && utf8.RuneCountInString(text) > field.MaxLength:
		next = fmt.Sprintf("it takes at most %d characters", field.MaxLength)
	case field.Type == "number":
		next = "it takes only a number, such as 1234.5"
	}
	return fault.New(fault.BrowserFailed, "%.200s did not take the text, and holds %s", target, shown).Hint("%s", next)
}

// within reports whether whole has each character of part, in order.
func within(part, whole string) bool {
	for _, r := range part {
		var found bool
		if _, whole, found = strings.Cut(whole, string(r)); !found {
			return false
		}
	}
	return true
}

func (p *Page) press(key string, code int, text string) error {
	event := func(kind, text string) error {
		params := args{"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text}
		if key == "Enter" || key == "Backspace" {
			params["code"] = key
		}
		return p.call("Input.dispatchKeyEvent", params, nil)
	}
	return cmp.Or(event("keyDown", text), event("keyUp", ""))
}

// Enter presses the Enter key.
func (p *Page) Enter() error {
	return p.act(func() error { return p.press("Enter", 13, "\r") })
}
