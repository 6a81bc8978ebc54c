package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"os"
)

// This file writes version 3 of GGUF, the format that llama.cpp loads.

const (
	ggufUint32, ggufInt32, ggufFloat32, ggufBool, ggufString, ggufArray uint32 = 4, 5, 6, 7, 8, 9

	tensorF32, tensorBF16 uint32 = 0, 30

	alignment = 32
)

type field struct {
	key   string
	value any
}

type tensor struct {
	name string
	// shape has the fastest-changing dimension first.
	shape []uint64
	kind  uint32
	size  uint64
	load  func() ([]byte, error)
}

// header collects little-endian values, and the first error.
type header struct {
	data []byte
	err  error
}

func (h *header) put(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			h.put(uint64(len(text)), []byte(text))
		} else if h.err == nil {
			h.data, h.err = binary.Append(h.data, binary.LittleEndian, value)
		}
	}
}

func (h *header) putField(f field) {
	h.put(f.key)
	switch value := f.value.(type) {
	case uint32:
		h.put(ggufUint32, value)
	case float32:
		h.put(ggufFloat32, value)
	case bool:
		h.put(ggufBool, value)
	case string:
		h.put(ggufString, value)
	case []int32:
		h.put(ggufArray, ggufInt32, uint64(len(value)), value)
	case []string:
		h.put(ggufArray, ggufString, uint64(len(value)))
		for _, text := range value {
			h.put(text)
		}
	default:
		h.err = errors.New(f.key + " has no type in GGUF")
	}
}

func padding(size uint64) uint64 { return -size % alignment }

func writeGGUF(path string, fields []field, tensors []tensor) error {
	var h header
	h.put([]byte("GGUF"), uint32(3), uint64(len(tensors)), uint64(len(fields)))
	for _, f := range fields {
		h.putField(f)
	}
	var offset uint64
	for _, t := range tensors {
		h.put(t.name, uint32(len(t.shape)), t.shape, t.kind, offset)
		offset += t.size + padding(t.size)
	}
	if h.err != nil {
		return h.err
	}

	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	block := func(data []byte) {
		_, _ = out.Write(data) // Flush reports a failure.
		_, _ = out.Write(make([]byte, padding(uint64(len(data)))))
	}
	block(h.data)
	for _, t := range tensors {
		data, err := t.load()
		if err != nil {
			return err
		}
		block(data)
	}
	return errors.Join(out.Flush(), file.Close())
}
