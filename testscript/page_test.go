package testscript

import (
	"os"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/spore/spore/testscript/chromium"
)

func init() { commands["page"] = drivePage }

// drivePage runs each line of a file in one headless Chromium. A script error or a breach of the page's policy fails it.
//
//	open SUFFIX        load $URL followed by SUFFIX, which may be left out
//	until EXPRESSION   wait for JavaScript to be truthy; see chromium.Page.Until
//	press KEY...       press keys
//	type TEXT          enter text
//	scheme light|dark  set what the system prefers
//	width PIXELS       resize
//	touch FILE         make a file, as to open a mock's gate
//	shot NAME          save NAME.png in $SPORE_TEST_SHOTS, if that is set
func drivePage(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, negated || len(args) != 1, "page FILE")
	ts.Check(ts.Exec("sh", "-c", "command -v chromium"))
	page, err := chromium.Start(strings.TrimSpace(ts.ReadFile("stdout")), ts.MkAbs("chromium"))
	ts.Check(err)
	defer page.Close()
	for line := range strings.Lines(ts.ReadFile(args[0])) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if err := pageStep(ts, page, verb, rest); err != nil || page.Complaints != nil {
			shown, _ := page.Until("document.body.innerText")
			ts.Fatalf("%s%v %s\nthe page shows:\n%.3000s", line, err, page.Complaints, shown)
		}
	}
}

func pageStep(ts *testscript.TestScript, page *chromium.Page, verb, rest string) (err error) {
	switch verb {
	case "", "#":
	case "open":
		err = page.Open(ts.Getenv("URL") + rest)
	case "until":
		_, err = page.Until(rest)
	case "press":
		for key := range strings.FieldsSeq(rest) {
			ts.Check(page.Press(key))
		}
	case "type":
		err = page.Call("Input.insertText", chromium.Args{"text": rest}, nil)
	case "scheme":
		err = page.Call("Emulation.setEmulatedMedia", chromium.Args{"features": []chromium.Args{{"name": "prefers-color-scheme", "value": rest}}}, nil)
	case "width":
		width, _ := strconv.Atoi(rest)
		err = page.Resize(width, 760)
	case "touch":
		err = os.WriteFile(ts.MkAbs(rest), nil, 0o666)
	case "shot":
		if dir := os.Getenv("SPORE_TEST_SHOTS"); dir != "" {
			var shot struct{ Data []byte }
			ts.Check(page.Call("Page.captureScreenshot", nil, &shot))
			err = os.WriteFile(dir+"/"+rest+".png", shot.Data, 0o644)
		}
	default:
		ts.Fatalf("page has no verb %q", verb)
	}
	return err
}
