package ledger

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/sqlite"
)

// established treats the bell file as proof that there was a ledger, because that file is made after the first opening.
func established(place Place) bool {
	_, err := os.Lstat(place.path(bellFile))
	return err == nil
}

// exists is false only if nothing has been spent yet.
func exists(place Place) bool {
	_, err := os.Lstat(place.path(databaseFile))
	return err == nil || established(place)
}

func withRemedy(err error) error {
	if !fault.Is(err, fault.DatabaseUnreadable) {
		return err
	}
	return fault.From(err, fault.DatabaseUnreadable).Fix("`spore doctor --mend-ledger` sets it aside, and counts this month's spending again from the records")
}

// mark records, outside the database, how many commits it has. That is needed because SQLite silently treats a truncated WAL as
// one with fewer commits. Marks may be written out of order, which can only leave a lower one.
func (l *Ledger) mark(commits int64) {
	_, _ = l.owners.file.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(commits)), 0)
}

// checkMark fails if the marked commit is missing. It ignores a mark from before the machine started. A power cut may lose the
// last commits, and that must not stop unattended spores from running.
func (l *Ledger) checkMark() error {
	var mark [8]byte
	var uptime unix.Timespec
	size, _ := l.owners.file.ReadAt(mark[:], 0)
	info, err := l.owners.file.Stat()
	if err = errors.Join(err, unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime)); err != nil || size < len(mark) || time.Since(info.ModTime()) > time.Duration(uptime.Nano()) {
		return err
	}
	return l.db.Read(func(tx *sqlite.Tx) {
		var last uint64
		if tx.Row("SELECT max(commits, (SELECT ifnull(max(id), 0) FROM call)) FROM machine").Scan(&last) && last < binary.BigEndian.Uint64(mark[:]) {
			tx.Fail(fault.New(fault.DatabaseUnreadable, "%s has lost its latest calls", l.place.path(databaseFile)))
		}
	})
}

// Check reads the whole ledger, if there is one, to find damage that no call has met yet.
func Check(place Place) error {
	if !established(place) {
		return nil
	}
	book, err := Open(place, nil)
	if err != nil {
		return err
	}
	defer book.Close()
	return withRemedy(book.db.Read((*sqlite.Tx).Check))
}

// Expense is the cost of a call that is known from elsewhere.
type Expense struct {
	At      time.Time
	Account string
	Cost    money.Micros
}

// Replace puts a ledger of these expenses in place of a damaged one, and returns the directory that holds the old files.
func Replace(place Place, expenses []Expense) (aside string, err error) {
	if aside, err = os.MkdirTemp(place.Dir, "ledger.damaged-"); err != nil {
		return "", err
	}
	fresh := filepath.Join(aside, "fresh")
	db, err := sqlite.Open(fresh, layout())
	if err != nil {
		return "", err
	}
	if place.Shared != "" { // the database has what this machine had reported, under its old name
		expenses = nil
	}
	err = db.Write(func(tx *sqlite.Tx) {
		b := (&Ledger{place: place, now: time.Now}).openBooks(tx)
		for _, e := range expenses {
			b.count([]string{place.monthScope(e.At), place.dayScope(e.At), place.accountScope(e.Account, e.At)}, e.Cost)
		}
		b.store()
	})
	db.Close()
	// Until the last step the ledger is missing. No process that opens it meanwhile mistakes that for a first start.
	for _, name := range []string{databaseFile, databaseFile + "-wal", databaseFile + "-shm", ownersFile} {
		if err == nil {
			if err = atomicfile.Move(place.path(name), filepath.Join(aside, name), atomicfile.Overwrite); errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
		}
	}
	if err == nil {
		err = atomicfile.Move(fresh, place.path(databaseFile), atomicfile.Overwrite)
	}
	return aside, err
}
