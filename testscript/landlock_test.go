package testscript

import ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

func init() {
	conditions["landlock6"], conditions["landlock9"] = landlockFrom(6), landlockFrom(9)
}

func landlockFrom(least int) func() bool {
	return func() bool {
		abi, err := ll.LandlockGetABIVersion()
		return err == nil && abi >= least
	}
}
