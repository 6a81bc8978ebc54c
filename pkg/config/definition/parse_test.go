package definition

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/spore/spore/pkg/base/memsize"
	"github.com/spore/spore/pkg/fault"
)

const clean = `---
name: q3
model: openrouter/a/b:free
tools: [read, exec]
rounds: [40, 45]
cost: [0.50, 0.75]
wall: [10m, 12m]
images: [4, 10MB]
---

You are brief.

---
Très bien: # yes
`

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func TestAFileAsPeopleSaveIt(t *testing.T) {
	want := &Definition{
		Name: "q3", Model: "openrouter/a/b:free", Tools: []string{"read", "exec"}, Body: "You are brief.\n\n---\nTrès bien: # yes",
		Images: Images{4, 10 << 20}, Processes: 512, History: 256_000,
	}
	want.Keep.Bytes = 10 << 30
	want.fitRAM(memsize.Total())
	want.Limits.Rounds.Soft, want.Limits.Rounds.Hard = 40, 45
	want.Limits.Cost.Soft, want.Limits.Cost.Hard = 500_000, 750_000
	want.Limits.Wall.Soft, want.Limits.Wall.Hard = 10*time.Minute, 12*time.Minute
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "UTF-16": wide, "blank lines first": "\n \n" + clean,
		"CRLF": edited("\n", "\r\n"), "CR": edited("\n", "\r"), "trailing spaces": edited("\n", " \t\n"),
		"no last newline": strings.TrimSpace(clean),
		"quotes":          edited("q3", `"q3"`, "read", "'read'", "0.50", `"$0.50"`),
		"comments":        edited("free", "free # cheap", "45]", "45] # enough", "tools", "# what it may do\ntools"),
		"no description":  edited("tools", "description:\ntools"),
		"block list":      edited("[read, exec]", "\n  - read\n  - exec"),
		"odd spaces":      edited("name: ", "  name :\t", "10MB", "10\u00a0mb"),
	} {
		if got, err := Parse("spore.cmk", []byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestErrorsNameTheLineAndTheFix(t *testing.T) {
	with := func(line string) string { return edited("images: [4, 10MB]", line) }
	for text, want := range map[string]string{
		"":                                   "f:1: the file does not start with ---",
		"---\nname: a\n":                     "f:1: this --- is never closed",
		"\n\n" + edited("model", "mdoel"):    `f:5: unknown key "mdoel"; did you mean model?`,
		with("cost: [1, 2]"):                 "f:8: cost is already set on line 6",
		edited("wall: [10m, 12m]\n", ""):     "f:8: wall is missing; add a line such as wall: [10m, 12m]",
		edited("[40, 45]", "40"):             "f:5: rounds takes a list in brackets; write it like rounds: [40, 45]",
		edited("45]", "40]"):                 "f:5: rounds: the hard limit, 40, must be above the soft one, 40",
		edited("0.50", "0"):                  "f:6: cost: the soft limit, 0, must be above zero",
		edited("0.50, 0.75", "0,50, 0,75"):   "f:6: cost: it takes two values, soft and hard, not 4",
		edited("10m,", "10,"):                `f:7: wall: "10" is not a duration`,
		edited("exec]", "exec"):              "f:4: the list of tools is never closed",
		edited("exec", "exce"):               `f:4: tools: unknown value "exce"; did you mean exec?`,
		edited("openrouter/a/b:free", "gpt"): `f:3: model: "gpt" is not a model; write provider/id`,
		edited("q3", ""):                     "f:2: name has no value",
		edited("q3", "[a]"):                  "f:2: name takes one value",
		edited("è", "\xe8"):                  "f:14: this is not UTF-8 text",
		with("retain = 3"):                   `f:8: "retain = 3" is not a field`,
		with("ram: 4"):                       `f:8: ram: "4" is not a size`,
		with("extend.cost: 0.60"):            "f:8: extend.cost: it must be above the hard limit, $0.75",
		with("env: [HOME]"):                  "f:8: env: spore sets HOME itself",
		with("on-wrap: keep"):                "f:8: only a precursor has on-wrap",
		strings.Split(clean, "You")[0]:       "f:9: nothing follows the fields",
	} {
		if _, err := Parse("f", []byte(text)); !fault.Is(err, fault.BadDefinition) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestPrecursor(t *testing.T) {
	cell := edited("model: openrouter/a/b:free", "on-wrap: discard")
	if got, err := ParsePrecursor("precursors/q3.cmk", []byte(cell)); err != nil || got.OnWrap != Discard || got.Model != "" {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, c := range [][3]string{
		{"q3", "other", "write name: q3"},
		{"exec", "ask", `unknown value "ask"`},
		{"on-wrap: discard", "", "on-wrap is missing"},
		{"images: [4, 10MB]", "retain: 3", "only a spore has retain"},
		{"images: [4, 10MB]", "model: a/b", "give --model"},
	} {
		if _, err := ParsePrecursor("q3.cmk", []byte(strings.Replace(cell, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %s", c[1], err, c[2])
		}
	}
}

func TestLoadRefusesWhatIsNoSmallFile(t *testing.T) {
	large, fifo := filepath.Join(t.TempDir(), "large"), filepath.Join(t.TempDir(), "fifo")
	if os.WriteFile(large, []byte(clean+strings.Repeat("x", 1<<20)), 0o600) != nil || syscall.Mkfifo(fifo, 0o600) != nil {
		t.Fatal("cannot make the files")
	}
	for path, want := range map[string]fault.Type{large: fault.TooLarge, fifo: fault.Usage, large + "-not": fault.NotFound} {
		if _, err := Load(path); !fault.Is(err, want) {
			t.Errorf("%s: got %v, want %s", path, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte(edited("[read, exec]", "\n- 'read' # r\nextend.wall: 1h30m\nhistory: 8k\nenv: [A,\nB]")))
	f.Fuzz(func(t *testing.T, text []byte) {
		d, err := Parse("f", text)
		if err != nil {
			if fault.Is(err, fault.Internal) || !strings.HasPrefix(err.Error(), "f") || strings.Contains(err.Error(), "\n") {
				t.Fatalf("not one typed line that names the file: %q", err)
			}
			return
		}
		l := d.Limits
		if d.Body == "" || d.Model == "" || l.Rounds.Soft <= 0 || l.Cost.Soft <= 0 || l.Wall.Soft <= 0 ||
			l.Rounds.Hard <= l.Rounds.Soft || l.Cost.Hard <= l.Cost.Soft || l.Wall.Hard <= l.Wall.Soft {
			t.Fatalf("accepted %+v", d)
		}
	})
}
