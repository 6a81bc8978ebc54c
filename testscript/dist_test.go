package testscript

import "os"

func init() {
	conditions["dist"] = func() bool { return os.Getenv("SPORE_TEST_DIST") != "" }
}
