package testscript

import ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

func init() {
	conditions["landlock9"] = func() bool {
		abi, err := ll.LandlockGetABIVersion()
		return err == nil && abi >= 9
	}
}
