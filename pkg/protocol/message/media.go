package message

import "bytes"

// PDF is the one media type that is not an image.
const PDF = "application/pdf"

// MaxMediaBytes is the largest image or PDF that is sent to a model.
const MaxMediaBytes = 20 << 20

// MaxImageBytes is the largest image that every provider takes: what fits in Anthropic's 5 MiB of base64.
const MaxImageBytes = 5 << 20 / 4 * 3

// MediaType returns the type of a file from its first 12 bytes, if models take that type as it is or converted. For any other file
// it returns "". net/http has a sniffer, but linking it would add more than a megabyte to every agent.
func MediaType(head []byte) string {
	has := func(offset int, magic string) bool {
		return len(head) > offset && bytes.HasPrefix(head[offset:], []byte(magic))
	}
	switch {
	case has(0, "\x89PNG\r\n\x1a\n"):
		return "image/png"
	case has(0, "\xff\xd8\xff"):
		return "image/jpeg"
	case has(0, "GIF87a"), has(0, "GIF89a"):
		return "image/gif"
	case has(0, "RIFF") && has(8, "WEBP"):
		return "image/webp"
	case has(0, "BM") && has(6, "\x00\x00\x00\x00"):
		return "image/bmp"
	case has(0, "II*\x00"), has(0, "MM\x00*"):
		return "image/tiff"
	case has(0, "%PDF-"):
		return PDF
	}
	return ""
}
