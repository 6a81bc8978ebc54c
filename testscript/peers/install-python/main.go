// Install-python puts the providers' SDKs and the LiteLLM proxy in build/peers, where the tests look for them.
package main

import (
	"log"

	"github.com/spore/spore/testscript/peers"
)

func main() {
	log.SetFlags(0)
	for _, p := range []peers.Package{peers.SDKs, peers.LiteLLM} {
		if err := p.Install("build/peers"); err != nil {
			log.Fatal(err)
		}
	}
}
