package message

import (
	"bytes"
	"compress/zlib"
	"io"
)

const (
	// pdfBytesPerPage sizes a PDF whose pages cannot be counted, such as an encrypted one.
	pdfBytesPerPage = 50 << 10
	// maxPDFObjects is the most that is unpacked in search of pages.
	maxPDFObjects = 16 << 20
	// maxPDFStreams bounds the work too, since a stream may unpack to nothing.
	maxPDFStreams = 2000
)

// pdfPages counts a PDF's pages. Its size says little, since one scanned page can take megabytes.
func pdfPages(data []byte) int {
	packed, whole := packedObjects(data)
	pages := pageObjects(data) + pageObjects(packed)
	if pages == 0 {
		pages = bytes.Count(data, []byte("/MediaBox"))
	}
	if pages == 0 || !whole {
		return max(1, pages, len(data)/pdfBytesPerPage)
	}
	return pages
}

func pageObjects(data []byte) (count int) {
	for {
		_, rest, found := bytes.Cut(data, []byte("/Type"))
		if !found {
			return count
		}
		name, page := bytes.CutPrefix(bytes.TrimLeft(rest, " \t\r\n"), []byte("/Page"))
		if page && len(name) > 0 && bytes.ContainsAny(name[:1], " \t\r\n/>") {
			count++
		}
		data = rest
	}
}

// packedObjects unpacks the object streams, where newer files keep their pages, and reports whether it read them all.
func packedObjects(data []byte) (objects []byte, whole bool) {
	var all bytes.Buffer
	for range maxPDFStreams {
		_, rest, found := bytes.Cut(data, []byte("/ObjStm"))
		if !found {
			return all.Bytes(), true
		}
		_, rest, _ = bytes.Cut(rest, []byte("stream"))
		packed := bytes.NewReader(bytes.TrimLeft(rest, "\r\n"))
		stream, err := zlib.NewReader(packed)
		if err == nil {
			_, err = all.ReadFrom(io.LimitReader(stream, int64(maxPDFObjects-all.Len())))
		}
		if err != nil || all.Len() == maxPDFObjects {
			return all.Bytes(), false
		}
		data = data[len(data)-packed.Len():] // no byte is unpacked twice
	}
	return all.Bytes(), false
}
