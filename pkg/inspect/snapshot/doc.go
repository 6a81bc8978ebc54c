// Package snapshot stores the content on both sides of a change, shows changes, and takes them back.
//
//	done, left, err := snapshot.Apply(store, change.Reverse(changes), false)
//
// The tree may be hostile: it is only ever touched through pkg/base/beneath.
package snapshot
