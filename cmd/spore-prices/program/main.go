// Package program is the code of spore-prices. It is a package so that several programs can share one installed file.
package program

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/catalogue/merge"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/ui/cli"
)

const (
	maxCatalogue = 64 * units.MB
	patience     = 2 * time.Minute
)

type arguments struct {
	GenAI   string           `name:"genai-prices" placeholder:"URL|FILE" default:"https://raw.githubusercontent.com/pydantic/genai-prices/main/prices/new_data/v2/data.json" help:"The data of genai-prices."`
	Pi      string           `name:"pi-ai" placeholder:"URL|FILE" default:"https://registry.npmjs.org/@earendil-works/pi-ai/latest" help:"The npm package of pi-ai, or a registry's record of it."`
	JSON    bool             `help:"Print the outcome as JSON."`
	Version kong.VersionFlag `help:"Print the version."`
}

// Main runs spore-prices, and ends the process.
func Main() {
	var args arguments
	_, err := cli.Parse("spore-prices", "Fetch today's prices and limits of models.", &args, os.Args[1:], kong.Vars{"version": version.String()})
	if err == nil {
		err = args.refresh()
	}
	cli.Exit("spore", err, args.JSON)
}

func (a *arguments) refresh() error {
	settings, err := config.Locate()
	if err != nil {
		return err
	}
	genAI, err := fetch(a.GenAI)
	if err != nil {
		return cli.WithStatus(err, cli.Failed)
	}
	pi, err := fetch(a.Pi)
	var release struct{ Dist struct{ Tarball string } }
	if err == nil && json.Unmarshal(pi, &release) == nil {
		pi, err = download(release.Dist.Tarball)
	}
	if err != nil {
		return cli.WithStatus(err, cli.Failed)
	}
	table, err := merge.Catalogues(genAI, bytes.NewReader(pi), time.Now().UTC().Format(time.DateOnly))
	if err != nil {
		return fault.New(fault.Usage, "%w", err).Hint("the prices are as they were")
	}
	if err := os.MkdirAll(settings.StateDir, 0o700); err != nil {
		return err
	}
	if err := atomicfile.Replace(settings.PricesPath(), table.Text, 0o600); err != nil {
		return err
	}
	for _, id := range table.Skipped {
		fmt.Fprintf(os.Stderr, "spore-prices: %q is left out, as spore cannot read the rule for its names\n", id)
	}
	for _, model := range table.Retired {
		fmt.Fprintf(os.Stderr, "spore-prices: %s, which spore setup offers, seems to be no longer served\n", model)
	}
	if a.JSON {
		return cli.JSON(map[string]any{"models": table.Models, "path": settings.PricesPath()})
	}
	_, err = fmt.Printf("the prices of %d models are in %s\n", table.Models, settings.PricesPath())
	return err
}

func fetch(source string) ([]byte, error) {
	if strings.Contains(source, "://") {
		return download(source)
	}
	return textfile.Read(source, maxCatalogue)
}

func download(url string) ([]byte, error) {
	response, err := (&http.Client{Timeout: patience}).Get(url)
	if err != nil {
		return nil, fault.From(err, fault.NetError).Hint("check the network, or name a copy: see spore-prices(1)")
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fault.New(fault.NetError, "%s: %s", response.Request.URL.Redacted(), response.Status)
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxCatalogue))
}
