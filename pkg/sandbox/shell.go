package sandbox

import "os"

// Shell is the Argv that runs a line as the exec tool would.
func Shell(line string) []string {
	if _, err := os.Stat("/bin/bash"); err != nil {
		return []string{"/bin/sh", "-c", line}
	}
	return []string{"/bin/bash", "-c", line}
}
