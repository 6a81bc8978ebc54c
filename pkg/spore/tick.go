package spore

import (
	"context"
	"time"

	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/workspace"
)

// visit is one tick's look at one spore.
type visit struct {
	host *Host
	ws   workspace.Workspace
	now  time.Time
	// summary is from the start of the visit. A step opens the record only if this shows that there is work.
	summary record.Summary
}

// tickSteps are taken in order for each spore, unless spores are paused. A feature appends its own from the init of its file.
var tickSteps = []func(context.Context, *visit) error{}
