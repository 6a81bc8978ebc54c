package main

import (
	"os"

	"github.com/spore/spore/pkg/base/textfile"
)

// openArgument opens a file that was named on the command line, where - is stdin and a pipe will do.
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

// readArgument reads all of such a file, and gives the name that errors call it by.
func readArgument(path string, limit int64) (name string, content []byte, err error) {
	file, err := openArgument(path)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	content, err = textfile.ReadAll(file.Name(), file, limit)
	return file.Name(), content, err
}
