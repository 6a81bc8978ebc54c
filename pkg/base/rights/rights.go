// Package rights lets a process permanently give up the rights that it does not need.
package rights

import (
	"os"
	"time"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/spore/spore/pkg/fault"
)

// Kept is the rights that a process keeps, besides its open files.
type Kept struct {
	// At or under Paths it may list, and read, write, make and remove regular files.
	Paths []string
	// Directories may be made and removed under Paths too.
	Directories bool
	// Read may be listed and read. Trees may be changed in any way, but nothing in them may be run.
	Read, Trees []string
	// SystemPrograms lets it run what the system has installed, with the same rights.
	SystemPrograms bool
	// Databases may be listed and read. Empty files may be made in them, since SQLite reads only where its -wal and -shm exist.
	Databases []string
	// Network leaves it the network, and the files that name resolution and TLS read.
	Network bool
	// Sockets are directories whose Unix sockets it may connect to.
	Sockets []string
}

// Keep restricts every thread to its open files and the rights in kept. By default the process can run no program. If the
// kernel's Landlock is new enough, it also cannot use the network or signal another process.
func Keep(kept Kept) error {
	// Check first, because the library's best-effort mode would succeed with nothing enforced.
	abi, err := ll.LandlockGetABIVersion()
	if err != nil || abi < 1 {
		return fault.New(fault.NoLandlock, "this kernel has no Landlock").Hint("spore doctor says how to get it")
	}
	_, _ = time.Now().Zone() // loads the local zone while its file can be read
	var rules []landlock.Rule
	for _, path := range kept.Paths {
		access := landlock.AccessFSSet(ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			access |= ll.AccessFSReadDir | ll.AccessFSMakeReg | ll.AccessFSRemoveFile
			if kept.Directories {
				access |= ll.AccessFSMakeDir | ll.AccessFSRemoveDir
			}
		}
		rules = append(rules, landlock.PathAccess(access, path).IgnoreIfMissing())
	}
	rules = append(rules, readRules(kept.Read)...)
	for _, path := range kept.Databases {
		rules = append(rules, landlock.PathAccess(ll.AccessFSReadFile|ll.AccessFSReadDir|ll.AccessFSMakeReg, path).IgnoreIfMissing())
	}
	for _, dir := range kept.Sockets {
		rules = append(rules, landlock.PathAccess(ll.AccessFSResolveUnix, dir).IgnoreIfMissing())
	}
	tree := landlock.AccessFSSet(wholeTree)
	if abi < 2 { // on that ABI, asking for this right makes the library enforce nothing
		tree &^= ll.AccessFSRefer
	}
	for _, path := range kept.Trees {
		rules = append(rules, landlock.PathAccess(tree, path).IgnoreIfMissing())
	}
	if kept.SystemPrograms {
		rules = append(rules, landlock.RODirs("/usr", "/bin", "/lib", "/lib64", "/nix/store").IgnoreIfMissing(),
			landlock.ROFiles("/etc/ld.so.cache").IgnoreIfMissing(), landlock.RWFiles(os.DevNull))
	}
	if !kept.Network {
		return landlock.V11.BestEffort().Restrict(rules...)
	}
	rules = append(rules, readRules(networkFiles())...)
	return landlock.Config{HandledAccessFS: landlock.V11.HandledAccessFS, Scoped: landlock.V11.Scoped}.BestEffort().Restrict(rules...)
}

const wholeTree = ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSReadDir | ll.AccessFSRefer |
	ll.AccessFSMakeReg | ll.AccessFSMakeDir | ll.AccessFSMakeSym | ll.AccessFSMakeFifo | ll.AccessFSMakeSock | ll.AccessFSRemoveFile | ll.AccessFSRemoveDir

func readRules(paths []string) (rules []landlock.Rule) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, landlock.PathAccess(ll.AccessFSReadFile|ll.AccessFSReadDir, path).IgnoreIfMissing())
		} else if err == nil {
			rules = append(rules, landlock.PathAccess(ll.AccessFSReadFile, path).IgnoreIfMissing())
		}
	}
	return rules
}
