package snapshot

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/change"
)

// Left is a path that was left alone, wholly or in part.
type Left struct {
	Dir  string `json:"dir"`
	Path string `json:"path"`
	Why  string `json:"why"`
	// Forcible means that force would change the path after all. The change may be the user's own, belong to a switch of
	// branches, or make git run a program. Why says which.
	Forcible bool `json:"forcible,omitempty"`
	// Conflict means that someone else has changed the file. The content that it was to get is still in the store.
	Conflict bool `json:"conflict,omitempty"`
	// Partly means that the path had several changes, and that the others were made.
	Partly bool `json:"partly,omitempty"`
	// Failed means that the system refused, as on a full disk, so another try may succeed.
	Failed bool `json:"failed,omitempty"`
}

func (l Left) String() string {
	if l.Partly {
		return fmt.Sprintf("left part of %q alone: %s", l.Path, l.Why)
	}
	return fmt.Sprintf("left %q alone: %s", l.Path, l.Why)
}

// Expired is the reason for leaving a path whose saved copy was deleted to make room for newer ones.
const Expired = "its saved copy has expired; keep and retain in the definition set how long copies last"

var (
	errChanged  = errors.New("it has changed since")
	errGone     = fmt.Errorf("%w: it was moved or deleted", errChanged)
	errConflict = errors.New("it has changed since, and the two changes conflict")
	errExpired  = errors.New(Expired)
	errUnkept   = errors.New("no copy of it was saved")
	errMovedOn  = errors.New("it was moved, and has changed in its new place since")
	errHomeless = errors.New("it was moved here, and cannot go back to where it was")
	errSpecial  = errors.New("a pipe, a socket or a device cannot be made again")
)

// Plan is the steps that apply some changes to trees which others may have changed too.
type Plan struct {
	// Kept are changes whose Before was only in the tree, and that now have it in the store.
	Kept []change.Change
	// Merged are the steps whose After is a merge. Applying one twice could repeat a line.
	Merged []change.Change

	store Store
	steps []*step
	left  []Left
	// stages has an open directory of drafts for each tree.
	stages map[string]*beneath.Dir
	roots  map[string]bool
	// leaving are the files that the changes remove from some path. homeless are the files that cannot be put back at any path.
	leaving, homeless map[version]bool
}

// step brings one path from what is there now to its target, which is After.
type step struct {
	change.Change
	now Present
	// recorded is the recorded state that now was found to match.
	recorded change.State
	// inPlace is set if only the permissions change.
	inPlace bool
	// source is the step whose file is moved here, and destination the reverse.
	source, destination *step
	// mergedFrom is the blob that a merge used. incomplete says that After lacks what a program wrote later.
	mergedFrom string
	incomplete bool
	err        error
}

// version is a version of a file in one tree.
type version struct {
	dir string
	change.Version
}

// Prepare works out the steps, saves copies of what they will destroy, and writes a draft of each file. It changes nothing
// else, even if it fails. force includes the changes that may be the user's own. After it succeeds, the caller must call
// CarryOut or Discard.
func Prepare(store Store, changes []change.Change, force bool) (*Plan, error) {
	p := &Plan{store: store, stages: map[string]*beneath.Dir{}, roots: map[string]bool{}, leaving: map[version]bool{}, homeless: map[version]bool{}}
	kept := map[version]change.State{}
	for _, c := range changes {
		p.roots[c.Dir], p.leaving[version{c.Dir, c.Before.Version()}] = true, true
		for _, state := range []change.State{c.Before, c.After} {
			if state.IsFile() && state.Kept() && state.Inode != 0 {
				kept[version{c.Dir, state.Version()}] = state
			}
		}
	}
	for rest := change.Net(changes); len(rest) > 0; {
		count := 1
		for count < len(rest) && change.ByPath(rest[count], rest[0]) == 0 {
			count++
		}
		if err := p.planPath(rest[:count], force); err != nil {
			return nil, err
		}
		rest = rest[count:]
	}
	p.findContent(kept)
	p.findHeld()
	if err := p.checkContent(); err != nil {
		return nil, err
	}
	for _, prepare := range []func() error{p.keep, p.draft} {
		if err := prepare(); err != nil {
			p.Discard()
			return nil, NothingChanged(err)
		}
	}
	return p, nil
}

// Steps gives what is to be done to each path, from what is there now.
func (p *Plan) Steps() (steps []change.Change) {
	for _, s := range p.steps {
		steps = append(steps, s.Change)
	}
	return steps
}

// doubtful is the reason for skipping a step that force would perform.
type doubtful string

func (d doubtful) Error() string { return string(d) }

// Doubt drops some of the Steps, for a reason that the user may overrule with force.
func (p *Plan) Doubt(steps []change.Change, why string) {
	for _, s := range p.steps {
		if slices.Contains(steps, s.Change) {
			s.err = doubtful(why)
			p.failWith(s)
		}
	}
	p.dropFailed()
}

// NothingChanged is the error for a failure that comes before the first step.
func NothingChanged(err error) error {
	kind := fault.Internal
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		kind = fault.DiskFull
	}
	return fault.New(kind, "nothing was changed: %w", err).Hint("fix that, and try again")
}

// planPath works out how many of one path's changes can be applied to what is there now.
func (p *Plan) planPath(changes []change.Change, force bool) error {
	last := changes[len(changes)-1]
	now, err := Look(last.Dir, last.Path)
	if err != nil {
		p.leave(last, err)
		return nil
	}
	s := &step{now: now, inPlace: true}
	target, merged := now.State, false
	holds := func(state change.State) bool {
		if s.inPlace {
			return p.store.Holds(&s.now, state)
		}
		return p.store.sameContent(target, state)
	}
	var why error
	var doubt change.Doubt
	for _, c := range changes {
		next, inPlace := target, s.inPlace
		switch {
		case p.store.sameContent(c.Before, c.After): // only the permissions changed
		case holds(c.Before):
			if next, inPlace = c.After, false; s.inPlace {
				s.recorded = c.Before
			}
		case holds(c.After):
		default:
			if next, err = p.merge(c, s, target); errors.Is(err, errChanged) || errors.Is(err, errConflict) {
				why = cmp.Or(why, err)
				continue
			} else if err != nil {
				return NothingChanged(err)
			}
			inPlace, merged, s.mergedFrom = false, true, c.After.Blob
		}
		next.Mode = mergeMode(c, target.Mode, next.Mode)
		if c.Doubt != "" && !force && (next != target || inPlace != s.inPlace) {
			doubt = c.Doubt
			continue
		}
		target, s.inPlace = next, inPlace
	}
	switch {
	case slices.ContainsFunc(changes, func(c change.Change) bool { return c.Doubt != "" }) && target.Mode == last.After.Mode && holds(last.After):
	case doubt != "":
		p.left = append(p.left, Left{Dir: last.Dir, Path: last.Path, Why: doubt.Why(), Forcible: true})
	case why != nil:
		p.leave(last, why)
		p.left[len(p.left)-1].Partly = !s.inPlace
		p.homeless[version{last.Dir, last.After.Version()}] = !last.After.Kept()
	}
	s.inPlace = s.inPlace || p.store.Holds(&s.now, target)
	if s.Change = last.Between(now.State, target); !s.inPlace || target.Mode != now.Mode {
		if p.steps = append(p.steps, s); merged {
			p.Merged = append(p.Merged, s.Change)
		}
	}
	return nil
}

// mergeMode gives the mode for next: the permissions that are there, unless the change itself set them.
func mergeMode(c change.Change, now, next uint32) uint32 {
	kind := next & unix.S_IFMT
	if now&unix.S_IFMT != kind || c.Before.Mode&unix.S_IFMT != kind || c.After.Mode&unix.S_IFMT != kind {
		return next
	}
	set := c.Before.Mode ^ c.After.Mode
	return now&^set | c.After.Mode&set
}

// merge makes a change to a text file that someone else has changed too, and puts the result in the store.
func (p *Plan) merge(c change.Change, s *step, ours change.State) (change.State, error) {
	if !ours.Exists() {
		return ours, errGone
	}
	sides := []change.State{c.Before, ours, c.After}
	if slices.ContainsFunc(sides, func(side change.State) bool { return !side.IsFile() || side.Size > MaxText }) {
		return ours, errChanged
	}
	var texts [3][]byte
	for i, side := range sides {
		var err error
		if i == 1 && s.inPlace {
			texts[i], err = s.now.Read(MaxText)
		} else if texts[i], err = p.store.Content(side); !side.Kept() {
			err = errUnkept
		}
		if err != nil {
			return ours, errChanged
		}
	}
	text, clean := merge(texts[0], texts[1], texts[2])
	if !clean {
		return ours, errConflict
	}
	merged := change.State{Mode: ours.Mode, UID: ours.UID, GID: ours.GID}
	var err error
	merged.Sum, merged.Size, err = p.store.Add(bytes.NewReader(text))
	return merged, err
}

// findContent handles each file that was only moved, and so has no saved copy. It looks for the content under the file's other
// name.
func (p *Plan) findContent(kept map[version]change.State) {
	sources := map[version][]*step{}
	for _, s := range p.steps {
		if key := (version{s.Dir, s.recorded.Version()}); s.recorded.IsFile() && !s.inPlace {
			sources[key] = append(sources[key], s)
		}
	}
	for _, s := range p.steps {
		key := version{s.Dir, s.After.Version()}
		switch found := sources[key]; {
		case s.inPlace || s.After.Kept():
		case !s.After.IsFile() && !s.After.IsLink():
			s.err = errSpecial
		case s.After.IsFile() && p.isMidMove(s):
			s.source = &step{}
		case len(found) == 1 || len(found) > 1 && key.Inode != 0: // old records have no inodes to tell files apart
			s.source, found[0].destination, sources[key] = found[0], s, found[1:]
		case kept[key].Exists():
			s.After.Sum, s.After.Blob = kept[key].Sum, kept[key].Blob
		case s.After.Expired:
			s.err = errExpired
		case p.leaving[key]:
			s.err, p.homeless[key] = errMovedOn, true
		default:
			s.err, p.homeless[key] = errUnkept, true
		}
	}
	for _, s := range p.steps {
		if s.recorded.IsFile() && s.destination == nil && p.homeless[version{s.Dir, s.recorded.Version()}] {
			s.err = errHomeless
		}
	}
	for _, s := range p.steps {
		p.failWith(s)
	}
	p.dropFailed()
}

// failWith gives up the moves that depend on a step which has failed.
func (p *Plan) failWith(s *step) {
	if next := s.destination; s.err != nil && next != nil && next.err == nil {
		next.err = errUnkept
		p.failWith(next)
	}
	if from := s.source; s.err != nil && from != nil && from.err == nil {
		from.err = errHomeless
		p.failWith(from)
	}
}

func (p *Plan) dropFailed() {
	p.steps = slices.DeleteFunc(p.steps, func(s *step) bool {
		if s.err != nil {
			p.leave(s.Change, s.err)
		}
		return s.err != nil
	})
}

func (s *step) needsContent() bool {
	return !s.inPlace && s.source == nil && (s.After.IsFile() || s.After.IsLink())
}

func (p *Plan) checkContent() error {
	for _, s := range p.steps {
		if s.needsContent() {
			if err := p.store.check(s.After); err != nil {
				return fault.New(fault.SnapshotMissing, "nothing was changed, since the saved copy of %q is lost: %w", s.Abs(), err)
			}
		}
	}
	return nil
}

func (p *Plan) leave(c change.Change, err error) {
	left := Left{Dir: c.Dir, Path: c.Path, Why: err.Error()}
	_, left.Forcible = errors.AsType[doubtful](err)
	errno, isErrno := errors.AsType[unix.Errno](err)
	switch {
	case errors.Is(err, unix.ENOTEMPTY):
		left.Why = "it holds other files"
	case beneath.Gone(err) || errors.Is(err, unix.EEXIST):
		left.Why = "its directory has been replaced"
	case isErrno:
		left.Why, left.Failed = errno.Error(), true
	case errors.Is(err, errChanged) || errors.Is(err, errConflict):
		left.Conflict = c.After.IsFile() && c.After.Kept()
	}
	p.left = append(p.left, left)
}
