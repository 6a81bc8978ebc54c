// Command online is the one installed file of the programs that speak HTTP outside a turn.
package main

import (
	api "github.com/spore/spore/cmd/spore-api/program"
	login "github.com/spore/spore/cmd/spore-login/program"
	prices "github.com/spore/spore/cmd/spore-prices/program"
	telegram "github.com/spore/spore/cmd/spore-telegram/program"
	tick "github.com/spore/spore/cmd/spore-tick/program"
	view "github.com/spore/spore/cmd/spore-view/program"
	"github.com/spore/spore/pkg/operate/packaging/shared"
)

func main() {
	shared.Run(map[string]func(){
		"spore-api":      api.Main,
		"spore-login":    login.Main,
		"spore-prices":   prices.Main,
		"spore-telegram": telegram.Main,
		"spore-tick":     tick.Main,
		"spore-view":     view.Main,
	})
}
