package main

import (
	"github.com/spore/spore/pkg/deliver"
	"github.com/spore/spore/pkg/telegram"
)

func senders() deliver.Senders {
	return deliver.Senders{
		"http":          deliver.Post,
		"https":         deliver.Post,
		telegram.Scheme: telegram.Deliver,
	}
}
