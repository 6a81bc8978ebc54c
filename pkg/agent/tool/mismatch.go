package tool

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"
	"golang.org/x/text/unicode/norm"

	"github.com/spore/spore/pkg/base/suggest"
)

const (
	// linesCompared is how much of old is used to find the place that was meant.
	linesCompared = 30
	// linesSlipped is how many lines that place may be off by, when old lacks a line or adds one.
	linesSlipped = 5
	// namesCompared bounds the search of a directory for the name that was meant.
	namesCompared = 5000
	// mismatchShown is about how many bytes of a line are shown.
	mismatchShown = 240
)

// explainMismatch says how old differs from the text that is most like it. All three arguments have LF line ends.
func explainMismatch(text, old, replacement string) string {
	if strings.Contains(old, mask) {
		return "; asterisks may stand for a secret, so take old from the text before or after them"
	}
	var done string
	if at := strings.Index(text, replacement); at >= 0 && len(strings.TrimSpace(replacement)) >= 20 && !strings.Contains(old, replacement) {
		done = fmt.Sprintf(", but new does, at line %d", lineAt(text, at))
	}
	lines, wanted := strings.Split(text, "\n"), strings.Split(old, "\n")
	start, found := likeliestStart(lines, wanted)
	for i := 0; found && i < len(wanted); i++ {
		if start+i == len(lines) {
			return fmt.Sprintf("%s; it matches from line %d, but the file ends first, with no further line end", done, start+1)
		}
		if line := lines[start+i]; !lineMatches(line, wanted, i) {
			has, want := nearDifference(line, wanted[i])
			return fmt.Sprintf("%s; the nearest text first differs at line %d:\nfile: %s\nold:  %s", done, start+i+1, reveal(has, want), reveal(want, has))
		}
	}
	return done + "; read the file and copy the text exactly"
}

// lineMatches allows for old starting and ending in the middle of a line.
func lineMatches(line string, wanted []string, i int) bool {
	switch last := len(wanted) - 1; {
	case last == 0:
		return strings.Contains(line, wanted[i])
	case i == 0:
		return strings.HasSuffix(line, wanted[i])
	case i == last:
		return strings.HasPrefix(line, wanted[i])
	}
	return line == wanted[i]
}

func words(line string) []string {
	line = strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) { // it has no width
			return -1
		}
		return unicode.ToLower(r)
	}, line)
	all := strings.FieldsFunc(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	slices.Sort(all)
	return slices.Compact(all)
}

// likeliestStart finds the line at which wanted most likely starts. That is where the most words of wanted are on the matching
// lines.
func likeliestStart(lines, wanted []string) (best int, found bool) {
	wanted = wanted[:min(len(wanted), linesCompared)]
	holders, total := map[string][]int{}, 0
	for i, line := range wanted {
		for _, word := range words(line) {
			holders[word] = append(holders[word], i)
			total += len(word)
		}
	}
	scores := make([]int, len(lines))
	for at, line := range lines {
		for _, word := range words(line) {
			for _, i := range holders[word] {
				if at >= i {
					scores[at-i] += len(word)
				}
			}
		}
	}
	top := slices.Max(scores)
	best = slices.Index(scores, top)
	agreeing := func(start int) (count int) {
		for count < len(wanted) && start+count < len(lines) && strings.TrimSpace(lines[start+count]) == strings.TrimSpace(wanted[count]) {
			count++
		}
		return count
	}
	for start, end := max(0, best-linesSlipped), min(len(lines), best+linesSlipped+1); start < end; start++ {
		if agreeing(start) > agreeing(best) {
			best = start
		}
	}
	return best, top > 0 && 3*top >= total
}

// nearDifference shortens two long lines to the part where they first differ.
func nearDifference(line, wanted string) (has, want string) {
	from := 0
	if fields := strings.Fields(wanted); len(line) > mismatchShown && len(fields) > 0 {
		from = max(0, strings.Index(line, fields[0]))
	}
	same, _ := sharedEnds(line[from:], wanted)
	return around(line, from+same), around(wanted, same)
}

// around shortens a line to the part around an offset. It cuts at word ends where it can, since the runner could not recognise and
// mask half of a secret.
func around(line string, at int) string {
	if len(line) <= mismatchShown {
		return line
	}
	start, end := max(0, at-mismatchShown/2), min(len(line), at+mismatchShown/2)
	part := line[start:end]
	if end < len(line) {
		if cut := strings.LastIndexAny(part, wordEnds); cut > at-start {
			part = part[:cut]
		}
		part += "…"
	}
	if start > 0 {
		part = "…" + part[1+strings.IndexAny(part[:at-start], wordEnds):]
	}
	return part
}

// reveal quotes text, and names the characters that cannot be seen, or that could pass for ones in the other text.
func reveal(text, other string) string {
	var shown strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			shown.WriteString("<TAB>")
		case !unicode.IsPrint(r):
			fmt.Fprintf(&shown, "<%U>", r)
		case r > unicode.MaxASCII && r != '…' && !strings.ContainsRune(other, r):
			fmt.Fprintf(&shown, "%c<%U>", r, r)
		default:
			shown.WriteRune(r)
		}
	}
	return `"` + shown.String() + `"`
}

// similarPath suggests a path for one that does not exist, or returns nothing.
func (b *Box) similarPath(path string) string {
	exists := func(path string) bool { return unix.Access(path, unix.F_OK) == nil }
	if own := filepath.Join(b.setup.Workspace, path); filepath.IsLocal(path) && exists(own) {
		return "did you mean " + own + ", in your workspace?"
	}
	meant, difference := "/", ""
	for _, name := range components(filepath.Clean(b.absolute(path))) {
		if !exists(filepath.Join(meant, name)) {
			near := similarName(meant, name)
			if near == "" || near == name || meant == "/" {
				return ""
			}
			if has, want := reveal(near, name), reveal(name, near); strings.Contains(has+want, "<") || strings.TrimSpace(name) == strings.TrimSpace(near) {
				difference = " The name there is " + has + ", and you wrote " + want + "."
			}
			name = near
		}
		meant = filepath.Join(meant, name)
	}
	return strings.ToValidUTF8("did you mean "+b.shown(meant)+"?"+difference, replacement)
}

func similarName(dir, name string) string {
	listing, err := os.OpenFile(dir, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return ""
	}
	defer listing.Close()
	names, _ := listing.Readdirnames(namesCompared)
	slices.Sort(names)
	folded := make([]string, len(names))
	for i := range names {
		folded[i] = norm.NFKC.String(names[i])
	}
	if nearest, near := suggest.Nearest(norm.NFKC.String(name), folded); near {
		return names[slices.Index(folded, nearest)]
	}
	return ""
}
