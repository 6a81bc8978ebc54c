package main

import (
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/door"
	"github.com/spore/spore/pkg/protocol/source"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() { programs["brave"] = program{"Search the web.", &braveProgram{}} }

type braveProgram struct {
	Query   []string `arg:"" sep:"none" help:"What to search for."`
	Count   int      `default:"8" help:"How many results, up to 20."`
	Page    int      `default:"1" help:"Which page of them, up to 10."`
	Since   string   `enum:"any,day,week,month,year" default:"any" help:"Only pages from the last day, week, month or year."`
	Country string   `placeholder:"CC" help:"Search as from this country."`
	JSON    bool     `name:"json" help:"Print the service's whole reply."`
}

type braveReply struct {
	Web struct {
		Results []struct{ Title, URL, Description, Age string }
	}
}

func (p *braveProgram) Run() error {
	if p.Count < 1 || p.Count > 20 || p.Page < 1 || p.Page > 10 {
		return fault.New(fault.Usage, "--count is from 1 to 20, and --page from 1 to 10")
	}
	params := url.Values{
		"q": {strings.Join(p.Query, " ")}, "count": {strconv.Itoa(p.Count)}, "offset": {strconv.Itoa(p.Page - 1)}, "text_decorations": {"false"},
	}
	if p.Since != "any" {
		params.Set("freshness", "p"+p.Since[:1])
	}
	if p.Country != "" {
		params.Set("country", strings.ToUpper(p.Country))
	}
	conn, err := door.Dial(nil)
	if err != nil {
		return err
	}
	body, err := fetchSource(conn, source.Call{Source: "brave", Params: params})
	if err != nil {
		return err
	}
	if p.JSON {
		_, err = os.Stdout.Write(body)
		return err
	}
	var reply braveReply
	if err := json.Unmarshal(body, &reply); err != nil {
		return cli.WithStatus(fault.New(fault.Usage, "the reply is not a list of results: %s", plain.Line(string(body), 200)), cli.Failed)
	}
	if len(reply.Web.Results) == 0 {
		fmt.Println("no results")
	}
	for i, hit := range reply.Web.Results {
		if hit.Age != "" {
			hit.Description = hit.Age + ": " + hit.Description
		}
		fmt.Printf("%d. %s\n   %s\n   %s\n", i+1, plain.Line(html.UnescapeString(hit.Title), 200), plain.Line(hit.URL, 2000), plain.Line(html.UnescapeString(hit.Description), 400))
	}
	return nil
}
