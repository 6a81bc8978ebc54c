package answer

import (
	"context"

	"github.com/spore/spore/pkg/inspect/helper"
	"github.com/spore/spore/pkg/protocol/inspection"
)

// maxKept is how many compiled schemas a process keeps.
const maxKept = 16

// Methods lists the requests that spore-schema answers. They come one at a time, and need no file.
func Methods(inspection.Starter) []helper.Entry {
	kept := map[string]*Schema{}
	compile := func(name string, text []byte) (*Schema, error) {
		if schema := kept[string(text)]; schema != nil {
			return schema, nil
		}
		schema, err := Compile(name, text)
		if len(kept) == maxKept {
			clear(kept)
		}
		if err == nil {
			kept[schema.Text] = schema
		}
		return schema, err
	}
	return []helper.Entry{
		helper.Method(inspection.CompileSchema, nil, func(_ context.Context, text inspection.Text) (string, error) {
			schema, err := compile(text.Name, text.Content)
			if err != nil {
				return "", err
			}
			return schema.Text, nil
		}),
		helper.Method(inspection.CheckAnswer, nil, func(_ context.Context, answer inspection.Answer) (string, error) {
			schema, err := compile("the schema", []byte(answer.Schema))
			if err != nil {
				return "", err
			}
			return schema.Check(answer.Text)
		}),
	}
}
