// Package snapshot saves the content on both sides of a change, shows changes, and undoes them.
//
//	done, left, err := snapshot.Apply(store, change.Reverse(changes), false)
//
// The tree may be hostile, so it is only ever touched through pkg/base/beneath.
package snapshot
