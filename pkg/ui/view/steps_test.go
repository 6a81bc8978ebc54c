package view

import (
	"strings"
	"testing"

	"github.com/spore/spore/pkg/ui/timeline"
)

func TestConnectionsOutsideACallAreBounded(t *testing.T) {
	var steps []*timeline.Step
	for range maxInnerSteps + 5000 {
		steps = append(steps, &timeline.Step{Kind: timeline.Connection})
	}
	steps = append(steps, &timeline.Step{Kind: timeline.Connection, Failed: true}, &timeline.Step{Kind: timeline.Model})
	shown := presenter{}.run(steps)
	if len(shown) != maxInnerSteps+3 {
		t.Fatalf("%d steps are shown", len(shown))
	}
	if rest := shown[maxInnerSteps:]; !rest[0].Failed || rest[1].Kind != timeline.Model || !strings.HasPrefix(rest[2].Title, "5000 more") {
		t.Errorf("it ends with %+v, %+v and %+v", rest[0], rest[1], rest[2])
	}
}
