// Command spore-browser drives Chromium for an agent, as $SPORE_BROWSER.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spore/spore/pkg/agent/browser"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/ui/cli"
)

type grammar struct {
	Open       openVerb       `cmd:"" help:"Load a page or a local file, and print it."`
	Read       readVerb       `cmd:"" help:"Print the page."`
	Click      clickVerb      `cmd:"" help:"Click, and print the page."`
	Type       typeVerb       `cmd:"" help:"Replace a field's text, or pick a list's option."`
	Back       backVerb       `cmd:"" help:"Go back, and print the page."`
	Eval       evalVerb       `cmd:"" help:"Print the value of some JavaScript."`
	Screenshot screenshotVerb `cmd:"" help:"Save the page as a PNG."`
	Close      struct{}       `cmd:"" help:"End the session."`
	Serve      struct{}       `cmd:"" hidden:""`
}

func main() {
	err := run(os.Args[1:])
	if fault.Is(err, fault.BrowserFailed) {
		err = cli.WithStatus(err, cli.Failed)
	}
	cli.Exit("browser", err, false)
}

func run(args []string) error {
	parsed, err := cli.Parse("$SPORE_BROWSER", "Drive a web browser. A target is an element's [number] or a CSS selector.", &grammar{}, args)
	if err != nil {
		return err
	}
	session, err := browser.FromEnvironment()
	if err != nil {
		return err
	}
	if parsed.Command() == browser.ServeVerb {
		return session.Serve()
	}
	ctx, cancel := context.WithTimeout(context.Background(), browser.Patience)
	defer cancel()
	if parsed.Command() == "close" {
		return session.Close(ctx)
	}
	page, err := session.Attach(ctx, parsed.Selected().Name == "open")
	if err != nil {
		return err
	}
	defer page.Detach()
	err = parsed.Run(page)
	for _, remark := range page.Remarks {
		fmt.Println(plain.Line(remark, 500))
	}
	return err
}

// show prints the page, unless err is set.
func show(page *browser.Page, err error) error {
	if err != nil {
		return err
	}
	text, err := page.Read()
	fmt.Print(text)
	return err
}

type openVerb struct {
	URL string `arg:"" help:"An address, or a file's path."`
}

func (v *openVerb) Run(page *browser.Page) error {
	if err := page.Open(v.URL); err != nil || page.Downloaded() {
		return err
	}
	return show(page, nil)
}

type readVerb struct{}

func (readVerb) Run(page *browser.Page) error { return show(page, nil) }

type backVerb struct{}

func (backVerb) Run(page *browser.Page) error { return show(page, page.Back()) }

type clickVerb struct {
	Target string `arg:"" help:"The element."`
}

func (v *clickVerb) Run(page *browser.Page) error { return show(page, page.Click(v.Target)) }

type typeVerb struct {
	Target string `arg:"" help:"The element."`
	Text   string `arg:"" help:"The text."`
	Enter  bool   `help:"Then press Enter, and print the page."`
}

func (v *typeVerb) Run(page *browser.Page) error {
	if err := page.Type(v.Target, v.Text); err != nil || !v.Enter {
		return err
	}
	return show(page, page.Enter())
}

type evalVerb struct {
	Script string `arg:"" help:"An expression. A promise is awaited."`
}

func (v *evalVerb) Run(page *browser.Page) error {
	value, err := page.Eval(v.Script)
	if err == nil {
		fmt.Println(value)
	}
	return err
}

type screenshotVerb struct {
	File string `arg:"" help:"Where to save it."`
	Full bool   `help:"The whole page, and not just the window."`
}

func (v *screenshotVerb) Run(page *browser.Page) error {
	image, err := page.Screenshot(v.Full)
	if err != nil {
		return err
	}
	if err := os.WriteFile(v.File, image, 0o644); err != nil {
		return textfile.OpenError(v.File, err).Hint("write to /tmp, or use wsexec")
	}
	fmt.Printf("%d bytes in %s\n", len(image), v.File)
	return nil
}
