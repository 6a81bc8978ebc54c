package mcpclient

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

const (
	maxSignature      = 300
	maxSignatureDepth = 4
)

// signature gives the shape of a JSON Schema in one line, such as {path: string, lines?: [integer]}. With that, most tools can be
// called without first spending a round on reading their schema.
func signature(schema any, depth int) string {
	node, _ := schema.(map[string]any)
	if depth > maxSignatureDepth {
		return "…"
	}
	if choices, _ := node["enum"].([]any); len(choices) > 0 {
		return alternatives(choices, compactJSON)
	}
	for _, key := range []string{"anyOf", "oneOf"} {
		if choices, _ := node[key].([]any); len(choices) > 0 {
			return alternatives(choices, func(choice any) string { return signature(choice, depth+1) })
		}
	}
	if items, found := node["items"]; found {
		return "[" + signature(items, depth+1) + "]"
	}
	if properties, found := node["properties"].(map[string]any); found {
		list, _ := node["required"].([]any)
		var required, optional []string
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			if shape := signature(properties[name], depth+1); slices.Contains(list, any(name)) {
				required = append(required, name+": "+shape)
			} else {
				optional = append(optional, name+"?: "+shape)
			}
		}
		return "{" + strings.Join(append(required, optional...), ", ") + "}"
	}
	switch kind := node["type"].(type) {
	case string:
		return kind
	case []any:
		return alternatives(kind, func(name any) string { return strings.Trim(compactJSON(name), `"`) })
	}
	return "…"
}

func alternatives(choices []any, show func(any) string) string {
	shown := make([]string, len(choices))
	for i, choice := range choices {
		shown[i] = show(choice)
	}
	return strings.Join(shown, "|")
}

func compactJSON(value any) string {
	text, _ := json.Marshal(value) // it came from JSON
	return string(text)
}
