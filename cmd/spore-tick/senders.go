package main

import "github.com/spore/spore/pkg/deliver"

func senders() deliver.Senders {
	return deliver.Senders{
		"http":  deliver.Post,
		"https": deliver.Post,
	}
}
