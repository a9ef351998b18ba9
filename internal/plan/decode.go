package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"countersign/internal/core"
)

// path leads to a value inside JSON, by keys and list indexes.
type path []string

// String writes a path as lines[0].amount, safe to show.
func (p path) String() string {
	var out strings.Builder
	for i, part := range p {
		if _, err := strconv.ParseUint(part, 10, 32); err == nil && i > 0 {
			fmt.Fprintf(&out, "[%s]", part)
			continue
		}
		if i > 0 {
			out.WriteByte('.')
		}
		out.WriteString(core.Shorten(part, 64))
	}
	return core.Printable(core.Shorten(out.String(), 160))
}

// decodeStrictly is core.Decode for a document that must mean the same to every reader.
func decodeStrictly(data []byte) (any, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("it is not valid UTF-8")
	}
	value, err := core.Decode(data)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("it is not valid JSON at byte %d: %w", syntax.Offset, err)
	} else if err != nil {
		return nil, fmt.Errorf("it is not one whole JSON value: %w", err)
	}
	tokens := json.NewDecoder(bytes.NewReader(data))
	tokens.UseNumber()
	return value, checkKeys(tokens, nil)
}

// checkKeys reads one value, and refuses a repeated key or deep nesting in it.
func checkKeys(tokens *json.Decoder, at path) error {
	opening, err := tokens.Token()
	if _, nested := opening.(json.Delim); !nested {
		return err
	}
	if len(at) >= MaxDepth {
		return fmt.Errorf("%s is nested more than %d deep", at[:4], MaxDepth)
	}
	seen := map[string]bool{}
	for i := 0; tokens.More(); i++ {
		key := strconv.Itoa(i)
		if opening == json.Delim('{') {
			token, err := tokens.Token()
			if err != nil {
				return err
			}
			if key = token.(string); seen[key] {
				return fmt.Errorf("%s is given twice", append(at, key))
			}
			seen[key] = true
		}
		if err := checkKeys(tokens, append(at, key)); err != nil {
			return err
		}
	}
	_, err = tokens.Token()
	return err
}
