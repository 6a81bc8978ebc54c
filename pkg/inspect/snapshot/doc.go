// Package snapshot finds what changed in a directory tree, keeps the content on both sides, and takes changes back.
//
//	tree := snapshot.New(root, cacheDir)
//	_, err := tree.Scan(snapshot.Rules{Fresh: true})
//	// ... something edits root ...
//	changes, err := tree.Scan(snapshot.Rules{Store: store})
//	done, left, err := snapshot.Apply(store, change.Reverse(changes), false)
//
// The tree may be hostile: it is only ever touched through pkg/base/beneath. The caller keeps users of one cache apart.
package snapshot
