package picture

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/disintegration/imaging"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
)

func asPNG(picture image.Image) []byte {
	var file bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, picture)
	return file.Bytes()
}

func saved(picture image.Image, format imaging.Format) []byte {
	var file bytes.Buffer
	_ = imaging.Encode(&file, picture, format)
	return file.Bytes()
}

func blank(width, height int) image.Image { return image.NewGray(image.Rect(0, 0, width, height)) }

// Orientations in EXIF.
const upright, onItsSide = 1, 6

func photo(width, height int, orientation byte) []byte {
	const exif = "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"
	var file bytes.Buffer
	_ = jpeg.Encode(&file, blank(width, height), nil)
	return slices.Concat(file.Bytes()[:2], []byte(exif), []byte{orientation, 0, 0, 0, 0, 0, 0}, file.Bytes()[2:])
}

func TestImagesComeOutWithinTheLimits(t *testing.T) {
	noise := image.NewNRGBA(image.Rect(0, 0, 1100, 1100))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	for name, test := range map[string]struct {
		file []byte
		mime string
		size [2]int
	}{
		"tall":             {asPNG(blank(90, 9000)), "image/png", [2]int{20, 2000}},
		"a line":           {asPNG(blank(9000, 1)), "image/png", [2]int{2000, 1}},
		"BMP":              {saved(blank(40, 10), imaging.BMP), "image/png", [2]int{40, 10}},
		"TIFF":             {saved(blank(4000, 10), imaging.TIFF), "image/png", [2]int{2000, 5}},
		"heavy":            {asPNG(noise), "image/jpeg", [2]int{1100, 1100}},
		"turned":           {photo(4000, 100, onItsSide), "image/jpeg", [2]int{50, 2000}},
		"small and turned": {photo(40, 10, onItsSide), "image/jpeg", [2]int{10, 40}},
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
	for _, file := range [][]byte{asPNG(blank(2000, 10)), photo(40, 10, upright), photo(400, 100, onItsSide)[:500], []byte("\x89PNG\r\n\x1a\nunreadable")} {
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

func TestAWebPKeepsItsBlackAndWhite(t *testing.T) {
	// 2002x2 and lossy, from libwebp: black on the left, white on the right.
	file, _ := base64.StdEncoding.DecodeString("UklGRnIAAABXRUJQVlA4IGYAAADwCQCdASrSBwIAPjEYi0QiIaEQRAAgAwS0t3C6UI2gDui8QVHPbEXiCo57Yi8QVHPbEXiCo57Yi8QVGVJQ05yCNiCo57Yi8QVHPbEXiCo57Yi8QVHPbEPAAP7/2doAFr/70QAAAAA=")
	fitted, _ := Fit(t.Context(), file)
	scaled, err := png.Decode(bytes.NewReader(fitted.Data))
	if err != nil {
		t.Fatal(err)
	}
	level := func(x int) uint8 { return color.GrayModel.Convert(scaled.At(x, 0)).(color.Gray).Y }
	if level(500) > 2 || level(1500) < 253 {
		t.Errorf("black is %d, and white %d", level(500), level(1500))
	}
}
