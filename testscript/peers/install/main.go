// Install puts Node and the named guests in build/peers, where the tests look for them.
//
//	make guests GUESTS='codex pi'
package main

import (
	"log"
	"os"
	"path/filepath"

	"github.com/spore/spore/testscript/peers"
)

func main() {
	log.SetFlags(0)
	root, err := filepath.Abs("build/peers")
	if err != nil {
		log.Fatal(err)
	}
	chosen := []peers.Package{peers.Node}
	for _, name := range os.Args[1:] {
		guest, known := peers.Guests[name]
		if !known {
			log.Fatalf("no guest is named %q; there are claude, codex, opencode and pi", name)
		}
		chosen = append(chosen, guest)
	}
	for _, p := range chosen {
		if err := p.Install(root); err != nil {
			log.Fatal(err)
		}
	}
}
