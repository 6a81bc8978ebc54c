package main

import (
	"os"
	"strings"

	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/project"
)

// maxExcerpt limits memory use, because this much of each file is kept.
const maxExcerpt = 1 << 20

func init() {
	register("excerpt", talking, "Shorten a git patch on stdin for a model, and leave secrets out.", &excerptVerb{})
}

type excerptVerb struct {
	Size string `default:"24KB" help:"How much of the files' changes to keep, up to 1MB."`
}

func (v *excerptVerb) Run(flags *globals) error {
	size, err := units.ParseSize(v.Size)
	if err != nil || size > maxExcerpt {
		return fault.New(fault.Usage, "--size: %.80q is not a size of at most 1MB, such as 24KB", v.Size)
	}
	text, err := project.Excerpt(os.Stdin, int(size))
	if err != nil {
		return err
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	return flags.outcome(map[string]string{"excerpt": text}, "%s", strings.TrimSuffix(text, "\n"))
}
