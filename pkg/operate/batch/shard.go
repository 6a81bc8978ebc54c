package batch

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/batch/input"
)

// maxShards is a limit because a merge has every shard's file open at once.
const maxShards = 10_000

// Shard is one of Count parts of a batch, numbered from 1. The zero Shard is the whole batch.
type Shard struct{ Index, Count int }

// ParseShard reads I/N, auto/N or auto. Shard 0 is shard N, so that jobs may count from either 0 or 1.
func ParseShard(text string, getenv func(string) string) (Shard, error) {
	if text == "" {
		return Shard{}, nil
	}
	index, count, _ := strings.Cut(text, "/")
	if index == "auto" {
		if index = cmp.Or(getenv("SLURM_ARRAY_TASK_ID"), getenv("JOB_COMPLETION_INDEX")); index == "" {
			return Shard{}, fault.New(fault.Usage, "--shard %s is not in a Slurm job array or a Kubernetes Indexed Job", text).Hint("write I/N, such as 2/8")
		}
		if count == "" {
			count = getenv("SLURM_ARRAY_TASK_COUNT")
			tasks, _ := strconv.Atoi(count)
			least, _ := strconv.Atoi(getenv("SLURM_ARRAY_TASK_MIN"))
			most, _ := strconv.Atoi(getenv("SLURM_ARRAY_TASK_MAX"))
			if least > 1 || most-least+1 != tasks {
				return Shard{}, fault.New(fault.Usage, "--shard auto cannot tell how many shards there are").Hint("write auto/N, such as auto/8")
			}
		}
	}
	i, badIndex := strconv.Atoi(index)
	n, badCount := strconv.Atoi(count)
	if badIndex != nil || badCount != nil || n < 1 || n > maxShards || i < 0 || i > n {
		return Shard{}, fault.New(fault.Usage, "--shard %s/%s is not a valid shard", index, count).Hint("write I/N with I from 1 to N and N at most %d, such as 2/8", maxShards)
	}
	return Shard{cmp.Or(i, n), n}, nil
}

func (s Shard) String() string { return fmt.Sprintf("%d-of-%d", s.Index, s.Count) }

// shardOf returns the shard that an item belongs to. It hashes the item and ignores its position. Otherwise a new row would move
// other rows away from the records that have their answers.
func (s Shard) shardOf(item input.Item) int {
	name := item.ID
	if item.Numbered {
		name = item.Text
	}
	sum := sha256.Sum256([]byte(name))
	return 1 + int(binary.BigEndian.Uint64(sum[:])%uint64(s.Count))
}

// Has reports whether an item is this shard's.
func (s Shard) Has(item input.Item) bool { return s.Count == 0 || s.shardOf(item) == s.Index }

// Filter gives only this shard's items.
func (s Shard) Filter(source input.Source) input.Source {
	return func(yield func(input.Item, error) bool) {
		for item, err := range source {
			if (err != nil || s.Has(item)) && !yield(item, err) {
				return
			}
		}
	}
}

// path is the file, beside the output, in which a shard saves its lines.
func (s Shard) path(out Output) string { return out.Path + ".shard-" + s.String() }

// Withdraw removes the shard's saved lines, so that no merge uses them while the shard runs again.
func (s Shard) Withdraw(out Output) { _ = os.Remove(s.path(out)) }

// Hand saves this shard's lines beside the output. If every shard has saved lines for the same Survey, it merges them into
// the output, in the order of the whole source. Otherwise it returns the shards that are missing.
func (s Shard) Hand(out Output, survey Survey, whole input.Source, lines Lines) (missing []int, err error) {
	heading := encode(map[string]string{"batch": survey.Sum})
	if err := replace(s.path(out), func(to io.Writer) error {
		_, err := to.Write(heading)
		return cmp.Or(err, writeJSONL(to, lines))
	}); err != nil {
		return nil, err
	}
	// Merge one at a time, so that the last merge has the latest lines. Some shared file systems have no locks, so a failure
	// to lock is ignored.
	if lock, err := filelock.Whole().Open(out.Path+".shard-lock", true); err == nil {
		defer lock.Close()
	}
	shards := make([]*bufio.Reader, s.Count)
	for i := range shards {
		file, err := os.Open(Shard{i + 1, s.Count}.path(out))
		if err != nil && !os.IsNotExist(err) {
			return nil, err
		} else if err == nil {
			defer file.Close()
			shards[i] = bufio.NewReader(file)
			if first, _ := shards[i].ReadBytes('\n'); bytes.Equal(first, heading) {
				continue
			}
		}
		missing = append(missing, i+1)
	}
	if len(missing) > 0 {
		return missing, nil
	}
	return nil, out.Write(func(yield func([]byte, error) bool) {
		for item, err := range whole {
			var line []byte
			if err == nil {
				if line, err = shards[s.shardOf(item)-1].ReadBytes('\n'); err != nil {
					err = fault.New(fault.Usage, "%s is cut short: %w", Shard{s.shardOf(item), s.Count}.path(out), err).Hint("run that shard again")
				}
			}
			if !yield(line, err) || err != nil {
				return
			}
		}
	})
}
