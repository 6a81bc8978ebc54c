// Package rights lets a process give up, for good, what its job does not need.
package rights

import (
	"os"
	"time"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/spore/spore/pkg/fault"
)

// NoLandlock is the type of the error on a kernel that cannot take rights away.
const NoLandlock fault.Type = "NO_LANDLOCK"

// KeepOnly leaves every thread its open files, and the right to list, read, write, make and remove
// regular files at or under paths. It can run nothing and, as far as the kernel's Landlock goes, can neither
// use the network nor signal another process.
func KeepOnly(paths ...string) error {
	// Best effort would succeed with nothing enforced.
	if abi, err := ll.LandlockGetABIVersion(); err != nil || abi < 1 {
		return fault.New(NoLandlock, "this kernel has no Landlock").Hint("spore doctor says how to get it")
	}
	_, _ = time.Now().Zone() // loads the local zone while its file can be read
	var rules []landlock.Rule
	for _, path := range paths {
		access := landlock.AccessFSSet(ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			access |= ll.AccessFSReadDir | ll.AccessFSMakeReg | ll.AccessFSRemoveFile
		}
		rules = append(rules, landlock.PathAccess(access, path).IgnoreIfMissing())
	}
	return landlock.V11.BestEffort().Restrict(rules...)
}
