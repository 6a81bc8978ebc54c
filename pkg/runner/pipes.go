package runner

import (
	"io"
	"os"
	"sync"

	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/sandbox"
)

// pipes join a sandboxed command to a reader and two writers, any of which may be nil.
type pipes struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// secrets are masked in the output.
	secrets *scrub.Set
	// copying is done once the command's output has ended.
	copying sync.WaitGroup
}

func (p *pipes) start(r *run, command sandbox.Command) (*sandbox.Process, error) {
	p.secrets = r.knownSecrets()
	ends, err := p.open()
	defer rpc.CloseFiles(ends[:])
	if err != nil {
		return nil, err
	}
	return r.box.Start(command, ends[:]...)
}

// open returns the command's ends.
func (p *pipes) open() (ends [3]*os.File, err error) {
	if p.stdin != nil {
		var feed *os.File
		if ends[0], feed, err = os.Pipe(); err != nil {
			return ends, err
		}
		go func() {
			_, _ = io.Copy(feed, p.stdin)
			_ = feed.Close()
		}()
	}
	if ends[1], err = p.drainTo(p.stdout); err != nil || p.stderr == p.stdout {
		ends[2] = ends[1]
		return ends, err
	}
	ends[2], err = p.drainTo(p.stderr)
	return ends, err
}

func (p *pipes) drainTo(to io.Writer) (*os.File, error) {
	if to == nil {
		return nil, nil
	}
	ours, theirs, err := os.Pipe()
	if err == nil {
		p.copying.Go(func() {
			clean := p.secrets.Writer(to)
			_, _ = io.Copy(clean, ours)
			_ = clean.Flush()
			_ = ours.Close()
		})
	}
	return theirs, err
}

// Capture keeps the start of a stream, and discards the rest.
type Capture struct {
	// Limit is how many bytes are kept.
	Limit int
	Kept  []byte
	// Cut is true if the stream had more bytes.
	Cut bool
}

func (c *Capture) Write(data []byte) (int, error) {
	room := min(len(data), c.Limit-len(c.Kept))
	c.Kept, c.Cut = append(c.Kept, data[:room]...), c.Cut || room < len(data)
	return len(data), nil
}
