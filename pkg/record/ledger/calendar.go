package ledger

import (
	"os"
	"sync"
	"time"
)

// Zone is the machine's time zone. Days and months are counted in it and not in that of $TZ, which differs from one
// process to the next, and would let each start a day of its own. A process calls it before it confines itself.
var Zone = sync.OnceValue(func() *time.Location {
	rules, _ := os.ReadFile("/etc/localtime")
	zone, err := time.LoadLocationFromTZData("Local", rules)
	if err != nil {
		return time.UTC // as the C library has it
	}
	return zone
})

func dayScope(now time.Time) string   { return "day " + now.In(Zone()).Format(time.DateOnly) }
func monthScope(now time.Time) string { return "month " + now.In(Zone()).Format("2006-01") }

func accountScope(account string, now time.Time) string { return dayScope(now) + " of " + account }
