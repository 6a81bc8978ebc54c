// Package scrub masks known secrets in text.
//
//	var secrets scrub.Set
//	secrets.Add(key)
//	text = secrets.String(text)
//
// Each byte of a secret becomes an asterisk, so lengths and offsets do not change. A secret is also found in base64, in
// hexadecimal, and escaped for a URL, JSON or HTML. Output is often cut or wrapped, so a Set also finds any 16 consecutive
// bytes of a secret that looks random.
package scrub

import (
	"encoding/json"
	"strings"
	"sync"
)

const (
	// Shortest is the length below which a value would match by chance. Add ignores such a value.
	Shortest = 6
	// shortestPart is longer than the prefixes that a provider's keys share.
	shortestPart = 16
	// stride is the distance between anchors. It is short enough that every part of shortestPart bytes contains a whole anchor.
	stride     = 8
	filterBits = 18
)

// Set is some secrets. The zero Set is empty, and it is safe for concurrent use.
type Set struct {
	mu     sync.RWMutex
	values Needles
	has    map[string]bool
	// anchors maps a sequence of Shortest bytes to its positions in the secrets. filter avoids most lookups in the map.
	anchors map[uint64][]anchor
	filter  []uint64
}

type anchor struct {
	form   []byte
	offset int
	// enough is how much of form must match.
	enough int
}

// Add takes each line of a value as a secret of its own.
func (s *Set) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= Shortest && !s.has[line] {
				s.add(line)
			}
		}
	}
}

func (s *Set) add(value string) {
	if s.has == nil {
		s.has, s.anchors, s.filter = map[string]bool{}, map[uint64][]anchor{}, make([]uint64, 1<<filterBits/64)
	}
	s.has[value], s.values = true, append(s.values, []byte(value))
	for _, form := range Spellings(value) {
		enough := len(form)
		if LooksRandom(value) {
			enough = min(enough, shortestPart*len(form)/len(value))
		}
		for offset := 0; offset+Shortest <= len(form) && (offset == 0 || enough < len(form)); offset += stride {
			var key uint64
			for _, b := range form[offset : offset+Shortest] {
				key = roll(key, b)
			}
			s.filter[slot(key)/64] |= 1 << (slot(key) % 64)
			s.anchors[key] = append(s.anchors[key], anchor{form, offset, enough})
		}
	}
}

func roll(key uint64, next byte) uint64 { return (key<<8 | uint64(next)) & (1<<(8*Shortest) - 1) }

func slot(key uint64) uint64 { return key * 0x9e3779b97f4a7c15 >> (64 - filterBits) }

// LooksRandom reports whether a value reads like a generated key, and not like words, a number, a path or an address.
func LooksRandom(value string) bool {
	var switches int
	var previous byte
	for _, b := range []byte(value) {
		var class byte
		switch {
		case '0' <= b && b <= '9':
			class = '0'
		case 'a' <= b && b <= 'z':
			class = 'a'
		case 'A' <= b && b <= 'Z':
			class = 'A'
		case b == ' ':
			return false
		}
		if class != 0 && previous != 0 && class != previous && (previous != 'A' || class != 'a') {
			switches++
		}
		previous = class
	}
	return len(value) >= shortestPart && switches >= max(5, len(value)/8) && !strings.Contains(value, "://")
}

// Since returns the secrets that were added after the first count of them.
func (s *Set) Since(count int) (values []string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, value := range s.values[min(count, len(s.values)):] {
		values = append(values, string(value))
	}
	return values
}

// Len counts the secrets.
func (s *Set) Len() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.values)
}

// String returns text with the secrets masked.
func (s *Set) String(text string) string {
	var clean []byte
	find(s, text, func(from, to int) {
		if clean == nil {
			clean = []byte(text)
		}
		Hide(clean[from:to])
	})
	if clean == nil {
		return text
	}
	return string(clean)
}

// Bytes overwrites the secrets in data, and reports whether there were any.
func (s *Set) Bytes(data []byte) bool {
	var spans [][]byte
	find(s, data, func(from, to int) { spans = append(spans, data[from:to]) })
	for _, span := range spans { // only now, since they may overlap
		Hide(span)
	}
	return spans != nil
}

// JSON masks secrets in the strings of a JSON text, however they are escaped. It changes nothing else.
func (s *Set) JSON(text string) string {
	var clean strings.Builder
	copied := 0
	for at := 0; at < len(text); at++ {
		if text[at] != '"' {
			continue
		}
		from, escaped := at, false
		for at++; at < len(text) && text[at] != '"'; at++ {
			if text[at] == '\\' {
				at, escaped = at+1, true
			}
		}
		if at >= len(text) {
			break
		}
		value := text[from+1 : at]
		if escaped {
			_ = json.Unmarshal([]byte(text[from:at+1]), &value) // a malformed string is searched undecoded
		}
		if scrubbed := s.String(value); scrubbed != value {
			quoted, _ := json.Marshal(scrubbed)
			clean.WriteString(text[copied:from])
			clean.Write(quoted)
			copied = at + 1
		}
	}
	if copied == 0 {
		return text
	}
	return clean.String() + text[copied:]
}

// find reports each span of text that is a secret, or enough of one. Spans may overlap.
func find[T string | []byte](s *Set, text T, found func(from, to int)) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.filter == nil {
		return
	}
	var key uint64
	for last := 0; last < len(text); last++ {
		key = roll(key, text[last])
		if s.filter[slot(key)/64]&(1<<(slot(key)%64)) == 0 || last < Shortest-1 {
			continue
		}
		for _, a := range s.anchors[key] {
			origin := last + 1 - Shortest - a.offset // where form would begin in text
			from, to := origin+a.offset, last+1
			// Extend the match only a little, which keeps the work linear. The neighbouring anchors find the rest.
			for limit := max(0, origin, from-a.enough); from > limit && text[from-1] == a.form[from-1-origin]; {
				from--
			}
			for limit := min(len(text), origin+len(a.form), to+a.enough); to < limit && text[to] == a.form[to-origin]; {
				to++
			}
			if to-from >= a.enough {
				found(from, to)
			}
		}
	}
}

// Hide overwrites all of text.
func Hide(text []byte) {
	for i := range text {
		text[i] = '*'
	}
}
