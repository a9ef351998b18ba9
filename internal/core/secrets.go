package core

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// Masked stands where a secret was.
const Masked = "[secret]"

const (
	// minMasked is the shortest known value that is masked in messages.
	minMasked = 6
	// minDistinct is the shortest that is not likely to be ordinary data as well.
	minDistinct = 12
	// minMixed is the same for a value with both letters and digits.
	minMixed = 8
)

// Secrets finds and masks credentials: known values, values shaped like one, and fields named like one.
// The zero value knows no values.
type Secrets struct {
	// known is longest first, so that a secret which holds another is masked whole.
	known []string
}

// With returns Secrets that know values too, in their common encodings.
func (s Secrets) With(values ...string) Secrets {
	if len(values) == 0 {
		return s
	}
	known := slices.Clone(s.known)
	for _, value := range values {
		if len(value) >= minMasked {
			quoted, _ := Encode(value)
			known = append(known, value, string(quoted[1:len(quoted)-1]), url.QueryEscape(value))
		}
		if len(value) >= minDistinct {
			known = append(known, encodings(value)...)
		}
	}
	slices.SortFunc(known, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return Secrets{known: slices.Compact(known)}
}

// encodings spells a value in hex and base64. Within longer text, its base64 depends on where it
// starts, and its first and last characters on its neighbours.
func encodings(value string) []string {
	digits := hex.EncodeToString([]byte(value))
	spellings := []string{digits, strings.ToUpper(digits)}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		spellings = append(spellings, encoding.EncodeToString([]byte(value)))
		for lead := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, lead), value...))
			spellings = append(spellings, encoded[encoding.EncodedLen(lead):(lead+len(value))*8/6])
		}
	}
	return spellings
}

// Mask hides the secrets in text.
func (s Secrets) Mask(text string) string {
	for _, value := range s.known {
		text = strings.ReplaceAll(text, value, Masked)
	}
	eachShape(text, func(kind shape) {
		text = kind.pattern.ReplaceAllStringFunc(text, func(found string) string {
			at := kind.pattern.FindStringSubmatchIndex(found)
			return found[:at[2]] + Masked + found[at[3]:]
		})
	})
	return text
}

// MaskValue returns a copy of a decoded value with its secrets hidden, at any depth,
// and inside strings that hold JSON.
func (s Secrets) MaskValue(value any) any {
	switch value := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(value))
		for name, item := range value {
			if _, isFlag := item.(bool); item != nil && !isFlag && SecretName(name) {
				item = Masked
			}
			out[s.Mask(name)] = s.MaskValue(item)
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = s.MaskValue(item)
		}
		return out
	case string:
		if inner, ok := embeddedJSON(value); ok {
			return JSONText(s.MaskValue(inner))
		}
		return s.Mask(value)
	}
	return value
}

// embeddedJSON decodes text that is a JSON object or list and may have a secret field.
func embeddedJSON(text string) (any, bool) {
	if text = strings.TrimSpace(text); text == "" || text[0] != '{' && text[0] != '[' || !mayNameSecret(text) {
		return nil, false
	}
	value, err := Decode([]byte(text))
	return value, err == nil
}

// Scrub removes the known values from JSON, and leaves every other byte as it is.
func (s Secrets) Scrub(data json.RawMessage) json.RawMessage {
	for _, value := range s.known {
		if len(value) < minDistinct || !bytes.Contains(data, []byte(value)) {
			continue
		}
		if scrubbed := bytes.ReplaceAll(data, []byte(value), []byte(Masked)); json.Valid(scrubbed) {
			data = scrubbed
		}
	}
	return data
}

// Find says what kind of secret a decoded value holds, or "" if it holds none.
func (s Secrets) Find(value any) string {
	found := ""
	Walk(value, func(key string, leaf any) {
		text, _ := leaf.(string)
		if text == "" || found != "" {
			return
		}
		switch {
		case slices.ContainsFunc(s.known, func(known string) bool { return text == known || strings.Contains(text, known) && distinct(known) }):
			found = "a credential of this installation or from a tool's result"
		case SecretName(key) && plausible(key, text):
			found = "a credential, in " + Printable(Shorten(key, 64))
		default:
			eachShaped(text, 8, func(kind shape, _ string) { found = cmp.Or(found, kind.name) })
		}
	})
	return found
}

// distinct reports whether a known value is unlikely to stand in other text by chance.
func distinct(value string) bool {
	return len(value) >= minDistinct || len(value) >= minMixed && strings.ContainsFunc(value, unicode.IsLetter) && strings.ContainsFunc(value, unicode.IsDigit)
}

// Harvest returns up to limit credentials that a decoded value holds under a telling name,
// so that they can be recognised when they turn up without it.
func Harvest(value any, limit int) []string {
	var found []string
	keep := func(text string) {
		if len(found) < limit && len(text) >= minMasked && len(text) <= 4096 && text != Masked && !slices.Contains(found, text) {
			found = append(found, text)
		}
	}
	Walk(value, func(key string, leaf any) {
		text, _ := leaf.(string)
		if text != "" && SecretName(key) && plausible(key, text) {
			keep(text)
		} else {
			eachShaped(text, limit, func(_ shape, secret string) { keep(secret) })
		}
	})
	return found
}
