package schedule

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/protocol/scheduledir"
)

// Terms are what a spore's definition allows its schedules.
type Terms protocol.ScheduleTerms

// allow checks one schedule against the terms. A schedule that is not the owner's may do only what the agent could do
// itself.
func (t Terms) allow(name string, s *Schedule, byOwner bool) *fault.Error {
	if s.cron != nil && t.Count > 0 {
		if gap := s.cron.gapUnder(t.Interval); gap > 0 {
			return fault.New(fault.BeyondGrant, "%s has slots %s apart, and the schedules field allows one in %s", name, units.FormatDuration(gap), units.FormatDuration(t.Interval)).
				Hint("make it run less often")
		}
	}
	const byHand = "the user can install it with spore schedule set"
	if byOwner {
		return nil
	}
	if s.If != "" && !t.Commands {
		return fault.New(fault.BeyondGrant, "%s has an if line, and the agent may run no commands", name).Hint("remove the line, or " + byHand)
	}
	for _, to := range slices.Concat(s.All(), s.Ping) {
		if address.IsName(to) && !t.AnyAddress && !slices.Contains(t.Addresses, to) {
			return fault.New(fault.BeyondGrant, "%s reports to %s, which is not among the addresses that are open to the agent: %s", name, to, cmp.Or(strings.Join(t.Addresses, ", "), "none")).
				Hint("choose another address, or " + byHand + ", or list the spore under the address's agents")
		}
	}
	for _, host := range s.hosts {
		if rule, matched := t.Network.Match(host); !matched || !rule.Allows("POST") {
			return fault.New(fault.BeyondGrant, "%s reports to %s, where the network rules allow no POST", name, host).Hint("choose another address, or " + byHand)
		}
	}
	return nil
}

func (t Terms) tooMany(name string) *fault.Error {
	return fault.New(fault.BeyondGrant, "%s is one more than the %d that the schedules field allows", name, t.Count).Hint("remove another, or change one in its place")
}

// Judge sets the Problem of each file that the terms do not allow. If there are too many files, the most recently changed
// are refused.
func (t Terms) Judge(files []File, byOwner func(File) bool) {
	var allowed []*File
	for i := range files {
		if f := &files[i]; f.Problem == nil {
			if f.Problem = t.allow(f.Name, f.Schedule, byOwner(*f)); f.Problem == nil {
				allowed = append(allowed, f)
			}
		}
	}
	if t.Count > 0 && len(allowed) > t.Count {
		slices.SortStableFunc(allowed, func(a, b *File) int { return a.Changed.Compare(b.Changed) })
		for _, f := range allowed[t.Count:] {
			f.Problem = t.tooMany(f.Name)
		}
	}
}

// Admit parses text that is about to be saved as a workspace's schedule, and refuses it if it would never run. shown is the
// name for the text in errors.
func (t Terms) Admit(workspaceDir, fileName, shown string, text []byte, byOwner bool) (*Schedule, error) {
	if err := checkFileName(filepath.Join(scheduledir.Name, fileName)); err != nil {
		return nil, err
	}
	if int64(len(text)) > MaxSize {
		return nil, textfile.TooLarge(shown, MaxSize)
	}
	s, err := Parse(shown, text)
	if err != nil {
		return nil, err
	}
	name := strings.TrimSuffix(fileName, Suffix)
	if refusal := t.allow(name, s, byOwner); refusal != nil {
		return nil, refusal
	}
	files, err := ReadDir(workspaceDir)
	if err != nil {
		return nil, err
	}
	unchanged := slices.ContainsFunc(files, func(f File) bool { return f.Name == name && f.digest == digest(text) })
	if now := time.Now(); s.Next(now).IsZero() && !unchanged {
		return nil, fault.New(fault.BadSchedule, "%s: the time %s has passed", shown, s.at.Format(time.RFC3339)).Hint("it is now %s", now.In(s.at.Location()).Format(time.RFC3339))
	}
	others := slices.DeleteFunc(files, func(f File) bool { return f.Name == name || f.Schedule == nil })
	if t.Count > 0 && len(others) >= t.Count {
		return nil, t.tooMany(name)
	}
	return s, nil
}
