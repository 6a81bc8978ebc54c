// Package version names the source that a binary was built from.
package version

import "runtime/debug"

// stamp is set by make, to what git describe says.
var stamp string

// String returns the version that make stamped or, after a plain go build, the one that Go recorded.
func String() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}
