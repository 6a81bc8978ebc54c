package hook

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/config"
)

// Conversation says which conversation a hook's requests go to. The zero value is the spore's main conversation.
type Conversation struct {
	// Apart gives each request a conversation of its own, except that requests with the same key share one.
	Apart bool `json:"apart,omitempty"`
	// Key has the paths of the payload's values that make up the key.
	Key []string `json:"key,omitempty"`
}

func (c *Conversation) read(entry config.Entry) error {
	var word string
	if json.Unmarshal(entry.JSON, &word) != nil && strings.HasPrefix(strings.TrimSpace(string(entry.JSON)), "{") {
		c.Apart = true
		if err := entry.Read(config.Fields{"key": config.Texts(&c.Key, checkPath)}); err != nil || len(c.Key) > 0 {
			return err
		}
	}
	if c.Apart = word == "fresh"; !c.Apart && word != "main" {
		return entry.Wrong(`it is neither "main", "fresh" nor a key`).Hint(`a key is written as {"key": "pull_request.number"}`)
	}
	return nil
}

// checkPath refuses the path syntax of other tools, such as JSONPath, which would never match here.
func checkPath(path string) error {
	if strings.ContainsAny(path, "$[]{}*?#|@! /") || strings.Contains("."+path+".", "..") {
		return errors.New("this is not a path such as pull_request.number or alerts.0.fingerprint")
	}
	return nil
}

// KeyOf returns a payload's key. It is empty if the hook has no key, or if the payload lacks a part of it.
func (c Conversation) KeyOf(payload []byte) string {
	var parts []string
	for _, path := range c.Key {
		value := gjson.GetBytes(payload, path)
		if value.Type == gjson.JSON || value.String() == "" {
			return ""
		}
		parts = append(parts, value.String())
	}
	return strings.Join(parts, " ")
}

func (c Conversation) String() string {
	switch {
	case len(c.Key) > 0:
		return "one for each " + strings.Join(c.Key, " and ")
	case c.Apart:
		return "fresh"
	}
	return "main"
}
