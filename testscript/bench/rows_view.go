package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spore/spore/testscript/chromium"
)

func init() { register(row{"view", nil, openPage}) }

// openPage runs from the start of a navigation, in a browser that is up, until the frame after the latest turn is drawn.
func openPage(b *bench) ([]result, error) {
	program, err := exec.LookPath("/usr/bin/chromium")
	if err != nil {
		return nil, err
	}
	a, err := b.crowdedSpore()
	if err != nil {
		return nil, err
	}
	page, err := chromium.Start(program, filepath.Join(a.home, "chromium"))
	if err != nil {
		return nil, err
	}
	defer page.Close()
	server := a.command(b.verb("view", "one")...)
	out, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return nil, err
	}
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	var url string
	if _, err := fmt.Fscanln(out, &url); err != nil {
		return nil, err
	}
	var times, served []float64
	for range b.runs + 1 {
		took, err := timeToShow(page, url)
		if err != nil {
			return nil, err
		}
		answered, err := pageNumber(page, "performance.getEntriesByType('resource').filter(r => r.name.includes('api/timeline')).map(r => r.responseStart - r.requestStart)[0]")
		if err != nil {
			return nil, err
		}
		times, served = append(times, took), append(served, answered)
	}
	middle := func(taken []float64) float64 { return slices.Sorted(slices.Values(taken[1:]))[b.runs/2] } // the first warms up
	return []result{
		{work: "spore view on 100,000 events", unit: "ms", ours: middle(times), target: under(300)},
		{work: "of that, serving the timeline", unit: "ms", ours: middle(served)},
	}, nil
}

func timeToShow(page *chromium.Page, url string) (shown float64, err error) {
	if err = page.Open("about:blank"); err == nil {
		_, err = page.Until("location.href == 'about:blank'")
	}
	if err == nil {
		err = page.Open(url)
	}
	if err != nil {
		return 0, err
	}
	return pageNumber(page, "performance.getEntriesByName('shown').length && text('.reply').includes('omega') && performance.getEntriesByName('shown')[0].startTime")
}

func pageNumber(page *chromium.Page, expression string) (float64, error) {
	text, err := page.Until(expression)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(text, 64)
}
