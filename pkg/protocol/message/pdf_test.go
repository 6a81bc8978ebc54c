package message

import (
	"bytes"
	"compress/zlib"
	"strings"
	"testing"
)

func TestPDFPages(t *testing.T) {
	packed := func(objects string) string {
		var out bytes.Buffer
		w := zlib.NewWriter(&out)
		_, _ = w.Write([]byte(objects))
		_ = w.Close()
		return "<</Type/ObjStm/Filter/FlateDecode>>stream\r\n" + out.String() + "endstream"
	}
	const page, tree = "<< /Type /Page /Parent 2 0 R >>", "<</Type/Pages/MediaBox[0 0 9 9]>>"
	scan := strings.Repeat("x", 20*pdfBytesPerPage)
	for name, test := range map[string]struct {
		body  string
		pages int
	}{
		"one scanned page":   {tree + page + scan, 1},
		"an inherited box":   {tree + strings.Repeat("<</Type/Page>>", 30), 30},
		"packed":             {packed(tree+page) + scan + packed(page), 2},
		"first page in view": {page + packed(strings.Repeat(page, 40)), 41},
		"encrypted":          {page + "<</Type/ObjStm>>stream\n????" + scan, 20},
		"no pages in view":   {scan, 20},
		"unpacks too far":    {page + packed(strings.Repeat(" ", maxPDFObjects+1)) + scan, 20},
	} {
		if got := pdfPages([]byte("%PDF-1.7\n" + test.body)); got != test.pages {
			t.Errorf("%s: got %d pages, want %d", name, got, test.pages)
		}
	}
}

func TestCountingPagesUnpacksABoundedNumberOfStreams(t *testing.T) {
	const empty = "/ObjStm stream\n\x78\x9c\x03\x00\x00\x00\x00\x01"
	for streams, want := range map[int]bool{maxPDFStreams - 1: true, maxPDFStreams + 1: false} {
		if _, whole := packedObjects([]byte(strings.Repeat(empty, streams))); whole != want {
			t.Errorf("with %d streams, whole is %v", streams, whole)
		}
	}
}
