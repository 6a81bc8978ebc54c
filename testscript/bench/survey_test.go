package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestSurveyMeasuresEveryVerbOrSaysWhyNot(t *testing.T) {
	measured, call := map[string]bool{}, regexp.MustCompile(`\bspore (\w+)`)
	for _, in := range inputs {
		for _, p := range in.probes {
			for _, match := range call.FindAllStringSubmatch(p.run, -1) {
				measured[match[1]] = true
			}
		}
	}
	verbs, declaration := map[string]bool{}, regexp.MustCompile(`register\("([a-z]+)"`)
	files, _ := filepath.Glob("../../cmd/spore-core/*.go")
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range declaration.FindAllStringSubmatch(string(source), -1) {
			verb := match[1]
			if verbs[verb] = true; measured[verb] == (unsurveyed[verb] != "") {
				t.Errorf("spore %s needs either a probe or a reason in unsurveyed", verb)
			}
		}
	}
	for verb := range unsurveyed {
		if !verbs[verb] {
			t.Errorf("unsurveyed names %s, which is no verb", verb)
		}
	}
}
