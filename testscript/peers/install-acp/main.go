// Install-acp puts Node and the ACP clients in build/peers, where the tests look for them.
package main

import (
	"log"

	"github.com/spore/spore/testscript/peers"
)

func main() {
	for _, p := range []peers.Package{peers.Node, peers.Acpx, peers.ACPSDK} {
		if err := p.Install("build/peers"); err != nil {
			log.Fatal(err)
		}
	}
}
