// Package spawn reads a precursor for use outside any turn, and runs one that has tools as a one-off spore.
package spawn

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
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

// Options say which precursor to run outside a turn, and on which model.
type Options struct {
	// Precursor is the path of the file.
	Precursor string
	Model     string
	// Effort and Temperature override the precursor's fields of those names.
	Effort, Temperature string
}

// Task is the precursor that every item of a batch runs.
type Task struct {
	// Def has the precursor's name and on-wrap, and the model that has been chosen.
	Def *definition.Definition
	// Schema is the text of the answer's schema, if it has one.
	Schema string
	// Like has the options that make a one-off from the precursor.
	Like scaffold.Options
	// Sum is a hash of whatever could change an answer. The limits are left out, so that raising one runs only the failed
	// items again.
	Sum []byte
	// UnusedAlias is set if the precursor asks for a model by its alias, and Options named none. Only a spore can resolve an alias,
	// so Def has the default model. The caller must refuse the task, or tell the user.
	UnusedAlias *fault.Error
}

// Load checks a precursor, and chooses its model.
func Load(cfg *config.Config, options Options) (*Task, error) {
	path := options.Precursor
	text, err := textfile.Read(path, frontmatter.MaxSize)
	if err != nil {
		return nil, err
	}
	precursor, err := definition.ParsePrecursor(path, text)
	if err != nil {
		return nil, err
	}
	if len(precursor.Enzymes) > 0 {
		return nil, fault.New(fault.Usage, "%s has enzymes, which only a turn can lend", path).Hint("remove them, or have a spore run it")
	}
	task := &Task{Like: scaffold.Options{Model: options.Model, DefinitionName: path, Effort: options.Effort, Temperature: options.Temperature}}
	if task.Schema, err = precursorSchema(path, precursor.Schema); err != nil {
		return nil, err
	}
	if task.Like.Definition, err = without(path, text, "on-wrap", "model", "schema"); err != nil {
		return nil, err
	}
	blueprint, err := scaffold.NewBlueprint(cfg, precursor.Name, task.Like)
	if err != nil {
		return nil, err
	}
	if task.Def, err = definition.Parse(path, blueprint.Definition); err != nil {
		return nil, err
	}
	task.Like.Model, task.Def.OnWrap, task.Def.Text = task.Def.Model, precursor.OnWrap, string(text)
	if precursor.Model != "" && options.Model == "" {
		task.UnusedAlias = fault.New(fault.BadPrecursor, "%s has model: %s, an alias that means nothing outside a spore", path, precursor.Model).
			Hint("choose the model with --model, as in --model %s", task.Def.Model)
	}
	task.Sum = task.Def.Sum(task.Schema)
	return task, nil
}

func without(name string, text []byte, keys ...string) (_ []byte, err error) {
	for _, key := range keys {
		if text, err = frontmatter.Remove(name, text, key); err != nil {
			return nil, err
		}
	}
	return text, nil
}

// RunOneOff runs an item as Host.Run does, and fills in all of item except its ID and Key. An error means that the item was
// refused and nothing was spent. The budget, if it has a name, is a hard limit shared by all that use that name.
func (t *Task) RunOneOff(ctx context.Context, host *spore.Host, item *record.Item, said spore.Message, budget workspace.Budget, observer spore.Observer) (err error) {
	like := t.Like
	if like.Budget = budget; len(said.Attachments) > 0 && t.Def.Images.Count == 0 {
		room := []string{strconv.Itoa(len(said.Attachments)), fmt.Sprint(message.MaxMediaBytes, "B")}
		if like.Definition, err = frontmatter.SetList(like.DefinitionName, like.Definition, "images", room); err != nil {
			return err
		}
	}
	said.Origin, said.Source, said.Schema = record.Spawned, t.Def.Name, t.Schema
	sent := observer.Sent
	observer.Sent = func(message spore.Sent) {
		if item.OneOff = message.Spore; sent != nil {
			sent(message)
		}
	}
	ran, err := host.Run(ctx, like, said, observer)
	if err != nil && item.OneOff == "" {
		return err
	}
	t.settle(ctx, item, ran.Turn, err)
	return nil
}

// FollowOneOff is RunOneOff for a one-off that was begun earlier, and may have ended.
func (t *Task) FollowOneOff(ctx context.Context, host *spore.Host, item *record.Item, name string) {
	ran, err := host.FollowRun(ctx, spore.Sent{Spore: name, InboxNo: 1}, spore.Observer{})
	item.OneOff = name
	t.settle(ctx, item, ran.Turn, err)
}

func (t *Task) settle(ctx context.Context, item *record.Item, turn spore.Turn, err error) {
	item.RunID, item.Ending, item.Rounds, item.Cost = turn.TurnID, turn.Ending, turn.Rounds, turn.TreeMicros
	switch failure := fault.From(err, fault.Internal); {
	case err != nil && ctx.Err() != nil:
		item.Ending = record.Ending{StopReason: event.Cancelled}
	case err != nil:
		item.Ending = record.Ending{StopReason: event.Failed, Error: failure.Type, Detail: failure.Error()}
	case turn.Output != "" && !t.Def.OnWrap.Keeps(turn.StopReason != event.Answer):
		item.Output, item.Detail = "", cell.Discarded
	}
}

// precursorSchema reads a precursor's schema. The path is relative to the precursor, or to the workspace if the precursor is
// in one.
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
