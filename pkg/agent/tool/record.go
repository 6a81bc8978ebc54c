package tool

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/sandbox"
)

// record is all that is known of a call. The model's result is a view of it.
type record struct {
	No         protocol.CallNo  `json:"no"`
	Tool       string           `json:"tool"`
	StartedAt  string           `json:"startedAt"`
	DurationMs float64          `json:"durationMs"`
	Outcome    protocol.Outcome `json:"outcome"`
	Error      string           `json:"error,omitempty"`

	Command string        `json:"command,omitempty"`
	Exit    *int          `json:"exit,omitempty"`
	Signal  int           `json:"signal,omitempty"`
	Limit   sandbox.Limit `json:"limit,omitempty"`
	In      *facts        `json:"in,omitempty"`
	Out     *facts        `json:"out,omitempty"`
	Err     *facts        `json:"err,omitempty"`

	File   *facts `json:"file,omitempty"`
	Before *facts `json:"before,omitempty"`
}

// facts describe a file or a stream. SHA256 is set if the call read or wrote all of it.
type facts struct {
	Path    string `json:"path,omitempty"`
	Bytes   int64  `json:"bytes"`
	Mtime   string `json:"mtime,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
	Content string `json:"content,omitempty"`
}

func factsOf(path string, stat *unix.Stat_t) *facts {
	return &facts{Path: path, Bytes: stat.Size, Mtime: timestamp(time.Unix(stat.Mtim.Unix()))}
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// keepRecord saves the call's record in a file. A failure does not fail the call, which has already had its effect. The runner
// stores the record too.
func (c *call) keepRecord() {
	c.record.Outcome, c.record.Error, c.record.Exit = c.result.Outcome, c.result.Error, c.result.Exit
	text, err := json.Marshal(&c.record)
	if err == nil {
		c.result.Record = string(text)
		err = writeCallFile(c.callFile("json"), append(text, '\n'))
	}
	if err != nil {
		c.result.Text += "\nnote: this call's record was not saved: " + err.Error()
	}
}

func (c *call) callFile(extension string) string {
	return c.setup.Calls + "/" + strconv.Itoa(int(c.result.No)) + "." + extension
}

// createCallFile creates a file under calls/. It avoids os.OpenFile, which spends system calls on offering the file to the poller.
func createCallFile(path string) (*os.File, error) {
	const flags = unix.O_RDWR | unix.O_CREAT | unix.O_EXCL
	file, err := openAt(unix.AT_FDCWD, path, flags, 0o644)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil {
			return openAt(unix.AT_FDCWD, path, flags, 0o644)
		}
	}
	return file, err
}

func writeCallFile(path string, data []byte) error {
	file, err := createCallFile(path)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
