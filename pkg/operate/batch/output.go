package batch

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/batch/input"
)

// Output is where the results go. The format is CSV or TSV if Path has that extension, and otherwise JSONL. With no Path
// they go to stdout.
type Output struct {
	Path string
	// Schema is the text of the answers' schema, whose properties become columns.
	Schema string
	// Semicolons writes CSV for a spreadsheet whose decimal mark is a comma.
	Semicolons bool
}

// CheckName refuses a path that is not a file, a format that spore cannot write, and a file that holds anything but earlier
// results. Unlike Check, it makes no directory.
func (o Output) CheckName() error {
	if info, err := os.Stat(o.Path); err == nil && !info.Mode().IsRegular() || strings.HasSuffix(o.Path, "/") {
		return fault.New(fault.Usage, "--out %s is not a file", o.Path).Hint("name one such as results.jsonl, or leave out --out for stdout")
	}
	if slices.Contains([]string{".xlsx", ".xls", ".ods", ".json"}, strings.ToLower(filepath.Ext(o.Path))) {
		return fault.New(fault.Usage, "--out %s names a format that spore cannot write", o.Path).Hint("end the name with .jsonl, .csv or .tsv")
	}
	return textfile.CheckReplaceable(o.Path, "results", func(head []byte) bool { return regexp.MustCompile(resultsStart).Match(head) })
}

// resultsStart matches the start of the output of a batch or an eval. It allows for a table that a spreadsheet has saved again.
const resultsStart = `^\x{feff}?("?id"?[,;\t]"?stopReason\b|\{"(id|candidate)":.*"stopReason":)`

// Check refuses, before anything is spent, a path that could not be written.
func (o Output) Check() error {
	if err := o.CheckName(); err != nil || o.Path == "" {
		return err
	}
	dir := filepath.Dir(o.Path)
	if err := cmp.Or(os.MkdirAll(dir, 0o777), unix.Access(dir, unix.W_OK)); err != nil {
		return textfile.OpenError("--out "+o.Path, err)
	}
	return nil
}

// Write replaces the file with all of the lines, or leaves it as it was.
func (o Output) Write(lines Lines) error {
	write := func(to io.Writer) error {
		switch strings.ToLower(filepath.Ext(o.Path)) {
		case ".csv":
			if o.Semicolons {
				return o.writeCSV(to, ';', lines)
			}
			return o.writeCSV(to, ',', lines)
		case ".tsv":
			return o.writeCSV(to, '\t', lines)
		}
		return writeJSONL(to, lines)
	}
	if o.Path == "" {
		return write(os.Stdout)
	}
	return replace(o.Path, write)
}

// replace replaces a file atomically. An existing file keeps its mode.
func replace(path string, write func(io.Writer) error) error {
	umask := unix.Umask(0o077)
	unix.Umask(umask)
	mode := os.FileMode(0o666 &^ umask)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return atomicfile.ReplaceWith(path, mode, write)
}

func writeJSONL(to io.Writer, lines Lines) error {
	buffered := bufio.NewWriterSize(to, 64<<10)
	for line, err := range lines {
		if err != nil {
			return err
		}
		_, _ = buffered.Write(line)
	}
	return buffered.Flush()
}

func (o Output) writeCSV(to io.Writer, separator rune, lines Lines) error {
	if _, err := io.WriteString(to, "\ufeff"); err != nil { // without a byte order mark, Excel does not read the file as UTF-8
		return err
	}
	table := csv.NewWriter(to)
	table.Comma = separator
	mark := "."
	if separator == ';' { // such a spreadsheet would read 1.250 as 1250
		mark = ","
	}
	properties := input.FieldsOf(gjson.Get(strings.TrimPrefix(o.Schema, "\ufeff"), "properties").Raw)
	first, last := []string{"id", "stopReason"}, []string{"output", "cost", "error", "detail"}
	names := slices.Clone(first)
	for _, property := range properties {
		if slices.ContainsFunc(slices.Concat(first, last), func(own string) bool { return strings.EqualFold(own, property.Name) }) {
			property.Name = "output." + property.Name
		}
		names = append(names, asText(property.Name))
	}
	_ = table.Write(append(names, last...))
	for text, err := range lines {
		var line Line
		if err = cmp.Or(err, json.Unmarshal(text, &line)); err != nil {
			return err
		}
		output := gjson.ParseBytes(line.Output)
		members := output.Map()
		row := []string{asText(line.ID), string(line.StopReason)}
		for _, property := range properties {
			row = append(row, asCell(members[property.Name], mark))
		}
		cost := strings.Replace(strconv.FormatFloat(line.Cost, 'f', -1, 64), ".", mark, 1)
		_ = table.Write(append(row, asCell(output, mark), cost, string(line.Error), asText(line.Detail)))
	}
	table.Flush()
	return table.Error()
}

func asCell(value gjson.Result, decimalMark string) string {
	switch value.Type {
	case gjson.Null:
		return ""
	case gjson.String:
		return asText(value.Str)
	case gjson.Number:
		return strings.Replace(value.Raw, ".", decimalMark, 1)
	default:
		return value.Raw
	}
}

// asText keeps a spreadsheet from running a text as a formula.
func asText(text string) string {
	if trimmed := strings.TrimSpace(text); trimmed != "" && strings.ContainsRune("=+-@＝＋－＠", []rune(trimmed)[0]) {
		return "'" + text
	}
	return text
}
