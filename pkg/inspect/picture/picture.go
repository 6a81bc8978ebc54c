// Package picture converts and scales an image to what every provider takes.
package picture

import (
	"bytes"
	"context"
	"image"
	"image/color"

	"github.com/disintegration/imaging"
	_ "golang.org/x/image/webp" // imaging brings the other decoders

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/message"
)

const (
	// maxSide is Anthropic's limit once a request has more than 20 images, which any conversation may come to have.
	maxSide = 2000
	// maxPixels and maxSourceSide keep the decoded image, and the scaler's tables, within the helper's memory.
	maxPixels, maxSourceSide = 120_000_000, 100_000
	jpegQuality              = 85
)

// Fit converts and scales an image. It leaves the image alone if it is small enough, upright and in a format that providers
// accept. It also leaves alone an image in such a format whose header it cannot read, for the provider to judge.
func Fit(_ context.Context, data []byte) (fitted inspection.Fitted, _ error) {
	mime := message.MediaType(data)
	if mime == "" {
		return fitted, nil
	}
	foreign := mime == "image/bmp" || mime == "image/tiff"
	size, format, unread := image.DecodeConfig(bytes.NewReader(data))
	side := max(size.Width, size.Height)
	small := !foreign && side <= maxSide && len(data) <= message.MaxImageBytes
	// A camera stores a photo unrotated, and says in EXIF how to turn it. Providers do not read EXIF.
	mayTurn := format == "jpeg" && bytes.Contains(data, []byte("Exif\x00\x00"))
	switch {
	case unread != nil && foreign:
		return fitted, undecodable(unread)
	case unread != nil, small && !mayTurn:
		return fitted, nil //nolint:nilerr // see above
	case side > maxSourceSide || size.Width*size.Height > maxPixels:
		return fitted, fault.New(fault.TooLarge, "at %dx%d it is past the limit of %d million pixels, or %d a side",
			size.Width, size.Height, maxPixels/1_000_000, maxSourceSide)
	}
	original, err := imaging.Decode(bytes.NewReader(data), imaging.AutoOrientation(true))
	_, turned := original.(*image.NRGBA) // a JPEG never decodes to this type, so it has been rotated
	switch {
	case small && !turned:
		return fitted, nil
	case err != nil:
		return fitted, undecodable(err)
	case original.Bounds().Empty():
		return fitted, fault.New(fault.Usage, "it has no pixels")
	case format == "webp":
		widenLevels(original)
	}
	// PNG keeps a screenshot's text sharp, so it is tried first.
	for side, sharp := maxSide, format != "jpeg"; ; sharp = false {
		scaled := shrink(original, side)
		var encoded bytes.Buffer
		if fitted.MIME = "image/png"; sharp {
			err = imaging.Encode(&encoded, scaled, imaging.PNG)
		} else {
			paper := imaging.New(scaled.Bounds().Dx(), scaled.Bounds().Dy(), color.White)
			err = imaging.Encode(&encoded, imaging.Overlay(paper, scaled, image.Point{}, 1), imaging.JPEG, imaging.JPEGQuality(jpegQuality))
			fitted.MIME, side = "image/jpeg", side*3/4
		}
		if err != nil || encoded.Len() <= message.MaxImageBytes {
			fitted.Data, fitted.From, fitted.To = encoded.Bytes(), sizeOf(original), sizeOf(scaled)
			return fitted, err
		}
	}
}

func undecodable(err error) error {
	return fault.New(fault.Usage, "it cannot be sent as it is, and cannot be decoded: %v", err)
}

// widenLevels restores black and white to a lossy WebP. The file has video levels, 16 to 235, but Go reads them as JPEG's 0 to
// 255.
func widenLevels(picture image.Image) {
	if translucent, ok := picture.(*image.NYCbCrA); ok {
		picture = &translucent.YCbCr
	}
	lossy, ok := picture.(*image.YCbCr)
	if !ok {
		return
	}
	widen := func(plane []byte, from, to, span int) {
		for i, level := range plane {
			plane[i] = byte(min(max(to+(int(level)-from)*255/span, 0), 255)) //nolint:gosec // within a byte
		}
	}
	widen(lossy.Y, 16, 0, 219)
	widen(lossy.Cb, 128, 128, 224)
	widen(lossy.Cr, 128, 128, 224)
}

func shrink(original image.Image, side int) image.Image {
	size := sizeOf(original)
	longest := max(size[0], size[1], side)
	return imaging.Resize(original, max(1, size[0]*side/longest), max(1, size[1]*side/longest), imaging.Box)
}

func sizeOf(picture image.Image) [2]int { return [2]int{picture.Bounds().Dx(), picture.Bounds().Dy()} }
