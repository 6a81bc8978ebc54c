package main

import (
	"github.com/spore/spore/pkg/operate/deliver"
	"github.com/spore/spore/pkg/ui/telegram"
)

func senders() deliver.Senders {
	return deliver.Senders{
		"http":          deliver.Post,
		"https":         deliver.Post,
		telegram.Scheme: telegram.Deliver,
	}
}
