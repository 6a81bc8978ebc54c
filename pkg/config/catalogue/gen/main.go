// Command gen writes package catalogue's table from pinned releases of the two catalogues. It needs npm and node.
package main

import (
	"bytes"
	"cmp"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/config/catalogue/merge"
	"github.com/spore/spore/pkg/config/preset"
)

const (
	genAIPackage = "@pydantic/genai-prices@0.1.13"
	piPackage    = "@earendil-works/pi-ai@1.11.0"
	// asOf picks among a model's dated prices. It is a constant so that the output is reproducible.
	asOf = "2027-01-01"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: gen FILE")
	}
	if err := generate(os.Args[1]); err != nil {
		log.Fatal("gen: ", err)
	}
}

func generate(target string) error {
	scratch, err := os.MkdirTemp("", "prices")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // only a temporary folder
	genAI, err := genAIData(scratch)
	if err != nil {
		return err
	}
	archive, err := pack(scratch, piPackage)
	if err != nil {
		return err
	}
	pi, err := os.ReadFile(archive)
	if err != nil {
		return err
	}
	switch table, err := merge.Catalogues(genAI, bytes.NewReader(pi), asOf); {
	case err != nil:
		return err
	case len(table.Retired) > 0:
		return fmt.Errorf("these default models are no longer served; choose others in package preset: %s", table.Retired)
	case len(table.Skipped) > 0:
		return fmt.Errorf("cannot restate the ids of %s", table.Skipped)
	default:
		return os.WriteFile(target, table.Text, 0o644) //nolint:gosec // source code
	}
}

// genAIData asks the package for its providers, since it holds them as code.
func genAIData(dir string) ([]byte, error) {
	archive, err := pack(dir, genAIPackage)
	if err == nil {
		_, err = run(dir, "tar", "xzf", archive)
	}
	if err != nil {
		return nil, err
	}
	args := []string{"-p", `JSON.stringify(process.argv.slice(1).map(providerId => require("./package/dist/index.cjs").findProvider({providerId})))`}
	for _, p := range preset.All {
		if p.Model != "" {
			args = append(args, cmp.Or(p.GenAI, p.Name))
		}
	}
	return run(dir, "node", args...)
}

// pack fetches a package without its dependencies.
func pack(dir, name string) (archive string, err error) {
	file, err := run(dir, "npm", "pack", "--silent", name)
	return filepath.Join(dir, strings.TrimSpace(string(file))), err
}

func run(dir, program string, args ...string) ([]byte, error) {
	command := exec.Command(program, args...)
	command.Dir, command.Stderr = dir, os.Stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", program, err)
	}
	return output, nil
}
