package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

func init() {
	register(row{"project/start", nil, projectStart}, row{"project/caches", nil, lentCaches})
}

// projectStart is what the search for secrets costs in a repository, with as many files again in node_modules.
func projectStart(b *bench) ([]result, error) {
	var samples []sample
	for _, files := range []int{50, 50_000} {
		a, err := b.sporeInProject(files)
		if err == nil {
			err = a.writeTree("project/node_modules", files)
		}
		if err == nil {
			err = a.runAll([]string{"/usr/bin/git", "init", "-q", "../project"}, []string{"/usr/bin/git", "-C", "../project", "add", "."})
		}
		if err != nil {
			return nil, err
		}
		samples = append(samples, a.timeToFirstRequest)
	}
	m, err := interleave(b.runs, samples...)
	if err != nil {
		return nil, err
	}
	return []result{{"first request, 100,000 files in git", "ms", m[1], "100", m[0], target{}}}, nil
}

// lentCaches is what the search for credentials costs in the caches of pip and Maven.
func lentCaches(b *bench) ([]result, error) {
	const entries = 2000
	caches := []struct {
		tool, mark string
		files      func(i int) []string
	}{
		{"none", "main.c", func(int) []string { return nil }},
		{"pip", "requirements.txt", func(i int) []string {
			name := fmt.Sprintf("%x", sha256.Sum224(fmt.Append(nil, i)))
			record := filepath.Join(".cache/pip/http-v2", strings.Join(strings.Split(name[:5], ""), "/"), name)
			return []string{record, record + ".body"}
		}},
		{"Maven", "pom.xml", func(i int) []string {
			stem := fmt.Sprintf(".m2/repository/org/group%d/artifact%d/1.%d/artifact", i/20, i/2, i)
			return []string{stem + ".jar", stem + ".jar.sha1", stem + ".pom", stem + ".pom.sha1"}
		}},
	}
	var samples []sample
	for _, cache := range caches {
		a, err := b.sporeInProject(0)
		if err != nil {
			return nil, err
		}
		err = a.writeFile("project/"+cache.mark, "")
		for i := range entries {
			for _, name := range cache.files(i) {
				err = errors.Join(err, a.writeFile(name, "no credential"))
			}
		}
		if err != nil {
			return nil, err
		}
		samples = append(samples, a.timeToFirstRequest)
	}
	m, err := interleave(b.runs, samples...)
	if err != nil {
		return nil, err
	}
	var results []result
	for i, cache := range caches[1:] {
		results = append(results, result{"first request, 2,000 in " + cache.tool + "'s", "ms", m[i+1], "no cache", m[0], target{}})
	}
	return results, nil
}
