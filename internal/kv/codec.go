package kv

import (
	"encoding/binary"
	"slices"

	"example.com/fpm/digest"
)

// Codec writes or reads the fields of a record, one after another. A reflecting encoder took half of a rebuild's time.
type Codec struct {
	data    []byte
	reading bool
}

func (c *Codec) take(n int) []byte {
	if n < 0 || n > len(c.data) {
		Damaged("a record is cut short")
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

// Int is an integer field.
func Int[T ~int | ~int64 | ~uint32 | ~uint64](c *Codec, v *T) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, uint64(*v))
		return
	}
	value, length := binary.Uvarint(c.data)
	if length <= 0 {
		Damaged("a record is cut short")
	}
	c.data = c.data[length:]
	*v = T(value)
}

// Bool is a boolean field.
func Bool(c *Codec, v *bool) {
	bit := 0
	if *v {
		bit = 1
	}
	Int(c, &bit)
	if c.reading {
		*v = bit == 1
	}
}

// Text is a string field.
func Text[T ~string](c *Codec, v *T) {
	length := len(*v)
	Int(c, &length)
	if c.reading {
		*v = T(c.take(length))
	} else {
		c.data = append(c.data, *v...)
	}
}

// Bytes is a field of bytes.
func Bytes[T ~[]byte](c *Codec, v *T) {
	length := len(*v)
	Int(c, &length)
	if c.reading {
		*v = slices.Clone(c.take(length))
	} else {
		c.data = append(c.data, *v...)
	}
}

// Digest is a digest field. An unset one takes a single byte.
func Digest(c *Codec, v *digest.Digest) {
	set := !v.IsZero()
	Bool(c, &set)
	switch {
	case set && c.reading:
		*v = digest.Digest(c.take(len(v)))
	case set:
		c.data = append(c.data, v[:]...)
	}
}

// List is a field of several items.
func List[T any](c *Codec, v *[]T, item func(*Codec, *T)) {
	length := len(*v)
	Int(c, &length)
	if c.reading && length > 0 {
		if length > len(c.data) {
			Damaged("a record is cut short")
		}
		*v = make([]T, length)
	}
	for i := range *v {
		item(c, &(*v)[i])
	}
}

// ListOf is the fields of a record that is a list.
func ListOf[T any](item func(*Codec, *T)) func(*Codec, *[]T) {
	return func(c *Codec, v *[]T) { List(c, v, item) }
}
