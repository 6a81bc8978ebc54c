// Package turnlimit limits how many turns run at once, with file locks that the kernel releases.
package turnlimit

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spore/spore/pkg/base/filelock"
)

// Take returns a file that holds one of count places until it is closed. If no place is free, it calls queued and waits. Waiting
// leaves threads blocked on the other places, so it suits a short-lived process.
func Take(ctx context.Context, dir string, count int, queued func()) (*os.File, error) {
	places, err := placesIn(dir, count)
	if err != nil {
		return nil, err
	}
	queue := filepath.Join(dir, "queue")

	// Only the head of the queue takes a place, so a newcomer does not pass those who wait.
	head, err := filelock.Whole().Shared().Open(queue, false)
	if head != nil {
		_ = head.Close()
		if place, err := anyFree(places); place != nil || err != nil {
			return place, err
		}
	}
	if err != nil {
		return nil, err
	}
	queued()
	if head, err = first(ctx, queue); err != nil {
		return nil, err
	}
	defer head.Close()
	return first(ctx, places...)
}

// TakeIfFree is Take for a pool that nobody queues for. It returns nil if it gets no place at once.
func TakeIfFree(dir string, count int) *os.File {
	places, _ := placesIn(dir, count) // without the directory, none opens
	place, _ := anyFree(places)
	return place
}

func placesIn(dir string, count int) ([]string, error) {
	places := make([]string, count)
	for i := range places {
		places[i] = filepath.Join(dir, strconv.Itoa(i))
	}
	return places, os.MkdirAll(dir, 0o700)
}

func anyFree(paths []string) (*os.File, error) {
	for _, path := range paths {
		if file, err := filelock.Whole().Open(path, false); file != nil || err != nil {
			return file, err
		}
	}
	return nil, nil
}

// first waits for whichever lock comes free first.
func first(ctx context.Context, paths ...string) (*os.File, error) {
	type outcome struct {
		file *os.File
		err  error
	}
	ctx, settle := context.WithCancel(ctx)
	defer settle()
	won := make(chan outcome)
	for _, path := range paths {
		go func() {
			file, err := filelock.Whole().Open(path, true)
			select {
			case won <- outcome{file, err}:
			case <-ctx.Done():
				_ = file.Close()
			}
		}()
	}
	select {
	case result := <-won:
		return result.file, result.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
