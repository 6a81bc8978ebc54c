// Package spawn runs a precursor outside any turn.
package spawn

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

// Options say what a cell outside any turn is like.
type Options struct {
	// Precursor is the path of a file. An alias that it has as its model is passed over.
	Precursor string
	Model     string
	// Effort and Temperature override the precursor's fields of those names.
	Effort, Temperature string
	// Refused, if set, hears of what the run goes without, such as a price or an image.
	Refused func(event.Refusal)
	// Budget, if it has a name, is one hard limit for all that give that name, now or later.
	Budget workspace.Budget
}

// Run runs a precursor as a one-off spore, as Host.Run does. An error is a refusal: nothing was spent.
func Run(ctx context.Context, host *spore.Host, options Options, message spore.Message) (cell.Result, error) {
	text, err := textfile.Read(options.Precursor, frontmatter.MaxSize)
	if err != nil {
		return cell.Result{}, err
	}
	precursor, err := definition.ParsePrecursor(options.Precursor, text)
	if err != nil {
		return cell.Result{}, err
	}
	if len(precursor.Enzymes) > 0 {
		return cell.Result{}, fault.New(fault.Usage, "%s has enzymes, which only a turn can lend", options.Precursor).Hint("remove them, or have a spore run it")
	}
	message.Origin, message.Source = record.Spawned, precursor.Name
	if message.Schema, err = precursorSchema(options.Precursor, precursor.Schema); err != nil {
		return cell.Result{}, err
	}
	if text, err = asSpore(options.Precursor, text, precursor, len(message.Attachments)); err != nil {
		return cell.Result{}, err
	}
	var name string
	like := scaffold.Options{Model: options.Model, Definition: text, DefinitionName: options.Precursor, Budget: options.Budget}
	like.Effort, like.Temperature = options.Effort, options.Temperature
	ran, err := host.Run(ctx, like, message, spore.Observer{
		Sent: func(sent spore.Sent) { name = sent.Spore },
		Event: func(e spore.Event) {
			if refusal, ok := event.As[event.Refusal](e); ok && options.Refused != nil {
				options.Refused(refusal)
			}
		},
	})
	if err != nil && name == "" {
		return cell.Result{}, err
	}
	turn := ran.Turn
	result := cell.Result{Output: turn.Output, Report: cell.Report{
		Precursor: precursor.Name, Dir: filepath.Join(host.Config.Home, workspace.OneOffs, name), StopReason: cell.StopReason(turn.StopReason), Error: turn.Error,
		Detail: turn.Detail, Rounds: turn.Rounds, Cost: turn.TreeUSD, ElapsedMs: turn.EndedAt.Sub(turn.StartedAt).Milliseconds(),
	}}
	switch {
	case err != nil:
		result.Fail(cell.Failed, err)
	case turn.Continuation != "":
		result.Continuation = &turn.Continuation
	case turn.Output != "" && !precursor.OnWrap.Keeps(turn.StopReason != event.Answer):
		result.Output, result.Detail = "", cell.Discarded
	}
	return result, nil
}

// asSpore turns a precursor's text into a spore.cmk that has room for the attachments.
func asSpore(name string, text []byte, precursor *definition.Definition, attachments int) (_ []byte, err error) {
	for _, key := range []string{"on-wrap", "model", "schema"} {
		if text, err = frontmatter.Remove(name, text, key); err != nil {
			return nil, err
		}
	}
	if attachments > 0 && precursor.Images.Count == 0 {
		return frontmatter.SetList(name, text, "images", []string{strconv.Itoa(attachments), fmt.Sprint(message.MaxMediaBytes, "B")})
	}
	return text, nil
}

// precursorSchema looks beside the precursor or, for one in a workspace, where its spore would.
func precursorSchema(precursor, schema string) (string, error) {
	if schema == "" {
		return "", nil
	}
	dir, err := filepath.Abs(filepath.Dir(precursor))
	if err != nil {
		return "", err
	}
	text, err := textfile.ReadIn(strings.TrimSuffix(dir, "/"+workspace.Precursors), schema, inspection.MaxSchemaBytes)
	return string(text), err
}
