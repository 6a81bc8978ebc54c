// Package sporangia holds the workspace templates that ship with spore, one directory each.
package sporangia

import "embed"

// Files is the templates. Embedding drops modes, so a file is a program if it starts with #!.
//
//go:embed all:*
var Files embed.FS
