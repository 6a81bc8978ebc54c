package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
)

func asPNG(picture image.Image) []byte {
	var file bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, picture)
	return file.Bytes()
}

func blank(width, height int) image.Image { return image.NewGray(image.Rect(0, 0, width, height)) }

func TestImagesComeOutWithinTheLimits(t *testing.T) {
	noise := image.NewNRGBA(image.Rect(0, 0, 1100, 1100))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	var photo bytes.Buffer
	_ = jpeg.Encode(&photo, blank(4000, 100), nil)
	// A camera that was held upright stores the picture on its side, and says so.
	const upright = "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	for name, test := range map[string]struct {
		file []byte
		mime string
		size [2]int
	}{
		"tall":    {asPNG(blank(90, 9000)), "image/png", [2]int{20, 2000}},
		"a line":  {asPNG(blank(9000, 1)), "image/png", [2]int{2000, 1}},
		"heavy":   {asPNG(noise), "image/jpeg", [2]int{1100, 1100}},
		"upright": {slices.Concat(photo.Bytes()[:2], []byte(upright), photo.Bytes()[2:]), "image/jpeg", [2]int{50, 2000}},
	} {
		fitted, err := Fit(t.Context(), test.file)
		size, _, _ := image.DecodeConfig(bytes.NewReader(fitted.Data))
		if err != nil || [2]int{size.Width, size.Height} != test.size || fitted.To != test.size ||
			fitted.MIME != test.mime || message.MediaType(fitted.Data) != test.mime || len(fitted.Data) > message.MaxImageBytes {
			t.Errorf("%s: got %s of %dx%d and %d bytes, %v", name, fitted.MIME, size.Width, size.Height, len(fitted.Data), err)
		}
	}
}

func TestWhatIsNotScaled(t *testing.T) {
	for _, file := range [][]byte{asPNG(blank(2000, 10)), []byte("\x89PNG\r\n\x1a\nunreadable")} {
		if fitted, err := Fit(t.Context(), file); err != nil || fitted.Data != nil {
			t.Errorf("%.20q was not left alone: %v", file, err)
		}
	}
	if _, err := Fit(t.Context(), asPNG(blank(9000, 9))[:50]); !fault.Is(err, fault.Usage) {
		t.Errorf("a cut file: got %v", err)
	}
	vast := asPNG(blank(1, 1))
	binary.BigEndian.PutUint64(vast[16:], 50_000<<32|50_000)
	binary.BigEndian.PutUint32(vast[29:], crc32.ChecksumIEEE(vast[12:29]))
	if _, err := Fit(t.Context(), vast); !fault.Is(err, fault.TooLarge) {
		t.Errorf("a header of 50,000 pixels a side: got %v", err)
	}
}
