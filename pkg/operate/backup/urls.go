package backup

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/operate/secrecy"
	"github.com/spore/spore/pkg/protocol/scheduledir"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// addressField matches the fields of a schedule that hold addresses, even in a file that has a mistake.
const addressField = `(?m)^[ \t]*(to|on-failure|ping)[ \t]*:.*(\n[ \t-].*)*`

// hideInSchedules masks the tokens in the addresses of a spore's schedules, because anyone who has a webhook's URL can post
// to it. It returns the URLs that had tokens.
func (p *packer) hideInSchedules(ws workspace.Workspace, under string) (urls []string) {
	entries, _ := os.ReadDir(ws.Path(scheduledir.Name)) // packing reports what cannot be read
	for _, entry := range entries {
		within := filepath.Join(scheduledir.Name, entry.Name())
		text, _ := textfile.ReadIn(ws.Dir, within, schedule.MaxSize)
		fields := strings.Join(regexp.MustCompile(addressField).FindAllString(string(text), -1), "\n")
		if tokens := secrecy.InURLs(fields); len(tokens) > 0 {
			p.Substitute(filepath.Join(under, within), secrecy.Hide(text, tokens))
			_ = p.Omit(filepath.Join(under, within), "its URL holds a secret, which the backup replaces with "+secrecy.Mask)
			p.redacted, urls = append(p.redacted, filepath.Join(ws.Name, within)), append(urls, secrecy.SecretURLs(fields)...)
		}
	}
	return urls
}

// hideInRecord returns the path of a snapshot in which the tokens of some URLs are masked: those of urls, and those of every
// address in the record. It replaces only whole URLs. If it replaced bare tokens, an agent could erase any id from the
// record by writing it into a schedule.
func hideInRecord(live *record.Record, snapshot string, urls []string) (path string, err error) {
	var addresses []string
	err = live.Read(func(tx record.Tx) { addresses = tx.Addresses() })
	if urls = slices.Concat(urls, secrecy.SecretURLs(strings.Join(addresses, " "))); err != nil || len(urls) == 0 {
		return snapshot, err
	}
	// The longest goes first, since one may begin with another.
	slices.SortFunc(urls, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	copied, err := record.Open(workspace.Workspace{Dir: filepath.Dir(snapshot)})
	if err != nil {
		return "", err
	}
	defer copied.Close()
	err = copied.Write(func(tx record.Tx) {
		for i, url := range slices.Compact(urls) {
			// The number keeps two addresses apart.
			hidden := fmt.Sprintf("%s#%d", secrecy.Hide([]byte(url), secrecy.InURL(url)), i+1)
			tx.ReplaceText(url, hidden)
			if quoted, _ := json.Marshal(url); len(quoted) > len(url)+2 {
				tx.ReplaceText(string(quoted[1:len(quoted)-1]), hidden)
			}
		}
	})
	if err != nil {
		return "", err
	}
	return snapshot + ".hidden", copied.CopyTo(snapshot + ".hidden") // the first copy's free pages still have the old text
}
