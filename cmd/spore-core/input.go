package main

import (
	"os"

	"github.com/spore/spore/pkg/base/textfile"
)

// openArgument opens a file that was named on the command line. It may be a pipe, or - for stdin.
func openArgument(path string) (*os.File, error) {
	if path == "-" {
		return os.Stdin, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, textfile.OpenError(path, err)
	}
	return file, nil
}

// readArgument reads all of such a file. It also returns the name to use in errors.
func readArgument(path string, limit int64) (name string, content []byte, err error) {
	file, err := openArgument(path)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	content, err = textfile.ReadAll(file.Name(), file, limit)
	return file.Name(), content, err
}
