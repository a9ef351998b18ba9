package core

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// Decode parses one JSON value. Numbers become json.Number, so that they keep their digits.
func Decode(data []byte) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("unexpected text after the JSON value")
	}
	return value, nil
}

// DecodeObject is Decode for an object. It returns nil for anything else.
func DecodeObject(data []byte) map[string]any {
	value, _ := Decode(data)
	object, _ := value.(map[string]any)
	return object
}

// Encode writes compact JSON with sorted map keys and no HTML escaping.
func Encode(value any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

// JSONText is Encode, as text, for a value that is known to have a JSON form.
func JSONText(value any) string {
	encoded, _ := Encode(value)
	return string(encoded)
}

// Canonical rewrites JSON in the one spelling that is hashed, shown and sent.
func Canonical(data []byte) (json.RawMessage, error) {
	value, err := Decode(data)
	if err != nil {
		return nil, err
	}
	return Encode(value)
}

// Digest is the SHA-256 of parts, each with its length, so that no two lists share one.
func Digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		_, _ = io.Copy(hash, strings.NewReader(part))
	}
	return hex.EncodeToString(hash.Sum(nil))
}
