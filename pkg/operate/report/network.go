// Package report answers questions from a spore's record: its connections, and queries in SQL.
package report

import (
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/record"
)

// Net sums a spore's connections in one turn, or in all that are retained if turnNo is zero.
func Net(cfg *config.Config, name string, turnNo int64) (traffic []record.Traffic, err error) {
	err = lookup.Read(cfg, name, func(tx record.Tx) {
		if turnNo != 0 && tx.Turn(turnNo).TurnNo == 0 {
			tx.Fail(fault.New(fault.NotFound, "%s has no turn %d", name, turnNo).Hint("spore log %s shows its turns", name))
		}
		traffic = tx.Traffic(turnNo)
	})
	return traffic, err
}

// SuggestNetwork returns rules that allow the connections that were made. It adds none for refused connections, nor for
// sources and Unix sockets, which need no rule.
func SuggestNetwork(traffic []record.Traffic) netrule.List {
	var uses []netrule.Use
	for _, t := range traffic {
		if !t.Allowed || t.Source != "" || t.Port == 0 {
			continue
		}
		if t.Opaque {
			t.Methods = []string{""}
		}
		for _, method := range t.Methods {
			uses = append(uses, netrule.Use{Target: t.Target, Method: method, Private: t.Private})
		}
	}
	return netrule.Suggest(uses)
}
