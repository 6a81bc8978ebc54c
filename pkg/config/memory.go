package config

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/source"
)

// StoreStep is one request of the vector store's protocol, and its key under "paths".
type StoreStep string

// The requests.
const (
	StoreHealth StoreStep = "health"
	StoreCreate StoreStep = "create"
	StoreFetch  StoreStep = "fetch"
	StoreUpsert StoreStep = "upsert"
	StoreQuery  StoreStep = "query"
)

// VectorStore is memory.json, with its variables filled in. Its URL is nil if there is no such file.
type VectorStore struct {
	source.Source
	// Paths follow the URL. {collection} stands for the collection's name.
	Paths map[StoreStep]string
	// CollectionField is the JSON key for the collection's name, in the request that makes a collection.
	CollectionField string
}

// VectorStore reads memory.json. Even with an error, it gives the keys that it has found.
func (c *Config) VectorStore() (store VectorStore, err error) {
	path := filepath.Join(c.Dir, "memory.json")
	members, err := readObject(path)
	if err != nil || len(members) == 0 {
		return store, err
	}
	const records = "/v1/collections/{collection}/"
	store.Paths = map[StoreStep]string{
		StoreHealth: "/health/ready", StoreCreate: "/v1/collections",
		StoreFetch: records + "records:fetch", StoreUpsert: records + "records:upsert", StoreQuery: records + "query",
	}
	paths := Fields{}
	for step := range store.Paths {
		paths[string(step)] = func(e Entry) error {
			text, err := e.text()
			if store.Paths[step] = text; err == nil && (text == "" || strings.ContainsAny(text, "?# ") || strings.Contains(text, "://")) {
				return e.Wrong("this must be a path, with no host or query").Hint(`write it like "%squery"`, records)
			}
			return err
		}
	}
	// The address and the headers are read in the same way as a source's.
	var endpoint object
	keep := func(e Entry) error { //nolint:unparam // Fields fixes the signature
		endpoint = append(endpoint, member{key: e.Key, value: e.JSON})
		return nil
	}
	err = Entry{JSON: members.encode(), file: path}.Read(Fields{
		"url": keep, "headers": keep, "collectionField": Text(&store.CollectionField),
		"paths": func(e Entry) error { return e.Read(paths) },
	})
	store.CollectionField = cmp.Or(store.CollectionField, "collection")
	if failure := fault.From(c.readSource(member{value: endpoint.encode()}, &store.Source), fault.BadConfig); failure != nil && err == nil {
		err = fault.New(failure.Type, "%s: %s", path, failure.Message).Hint("%s", failure.Next)
	}
	return store, err
}
