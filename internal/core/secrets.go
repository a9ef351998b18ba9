package core

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// KeyPrefix begins every API key that Countersign issues.
const KeyPrefix = "csk_"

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

// A shape is a kind of credential. Its pattern runs only on text that holds one of its
// hints, which keeps large results quick. The last group is the secret itself.
type shape struct {
	name    string
	hints   []string
	pattern *regexp.Regexp
}

var issuedKey = regexp.MustCompile(`(` + KeyPrefix + `[A-Za-z0-9]{26,})`)

// IssuedKeys returns whatever in text is shaped like a key that Countersign issues.
func IssuedKeys(text string) []string { return issuedKey.FindAllString(text, -1) }

var shapes = []shape{
	{"a Countersign key", []string{KeyPrefix}, issuedKey},
	{"a private key", []string{"private key"}, regexp.MustCompile(`(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[^-]*)`)},
	{
		"an API key",
		[]string{"sk-", "k_live_", "akia", "ghp_", "gho_", "ghs_", "github_pat_", "xox", "aiza", "glpat-"},
		regexp.MustCompile(`\b(sk-[\w-]{20,}|[sr]k_live_\w{16,}|AKIA[0-9A-Z]{16}|gh[pos]_\w{30,}|github_pat_\w{30,}|xox[abprs]-[\w-]{16,}|AIza[\w-]{35}|glpat-[\w-]{20,})`),
	},
	{"a signed token", []string{"eyj"}, regexp.MustCompile(`\b(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})`)},
	{"a bearer token", []string{"bearer "}, regexp.MustCompile(`\b[Bb]earer ([\w.~+/-]{20,})`)},
	{"a password in a URL", []string{"://"}, regexp.MustCompile(`://[^\s/:@"]*:([^\s/@"]+)@`)},
	{
		"a credential",
		[]string{"passw", "secret", "key", "_token"},
		regexp.MustCompile(`(?i)(?:password|passwd|(?:client|api|app)_secret|(?:api|secret|access)[_-]?key|(?:access|auth|api|refresh)_token)\\?["']?(?:[ \t]*=|:)[ \t]*\\?["']?([^\s"'&,;\\\[{$<][^\s"'&,;\\]{7,})`),
	},
}

// SecretName reports whether a field called name holds a credential.
func SecretName(name string) bool {
	if len(name) < len("token") || !mayNameSecret(name) {
		return false
	}
	words := append([]string{"", ""}, Words(name)...)
	before, last := words[len(words)-2], words[len(words)-1]
	switch last {
	case "password", "passwd", "passphrase", "secret", "secrets", "apikey", "credential", "credentials", "cookie", "authorization":
		return true
	case "key", "keys":
		return slices.Contains([]string{"api", "secret", "private", "access", "signing", "admin", "agent", "encryption", "master"}, before)
	case "token":
		return !slices.Contains([]string{"page", "next", "continuation", "pagination", "cursor", "sync", "idempotency", "client", "progress"}, before)
	}
	return false
}

func mayNameSecret(name string) bool {
	return containsAny(strings.ToLower(name), []string{"pass", "secret", "key", "credential", "cookie", "authorization", "token"})
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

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

func eachShape(text string, visit func(shape)) {
	if len(text) < len("://:a@") {
		return
	}
	lower := strings.ToLower(text)
	for _, kind := range shapes {
		if containsAny(lower, kind.hints) && kind.pattern.MatchString(text) {
			visit(kind)
		}
	}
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

func eachShaped(text string, limit int, visit func(kind shape, secret string)) {
	eachShape(text, func(kind shape) {
		for _, groups := range kind.pattern.FindAllStringSubmatch(text, limit) {
			if plausible("", groups[1]) {
				visit(kind, groups[1])
			}
		}
	})
}

// plausible keeps a plain word ("authorization": "approved"), a card's authorization code or a
// business token (payment_token) from stopping a task. Masking is not so choosy.
func plausible(key, value string) bool {
	if words := Words(key); len(words) > 1 && words[len(words)-1] == "token" && !slices.Contains(accessWords, words[len(words)-2]) {
		return false
	}
	if strings.HasSuffix(strings.ToLower(key), "authorization") && !authorizationHeader.MatchString(value) {
		return false
	}
	isWord := len(value) < 16 && !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) })
	return len(value) >= minMasked && (!isWord || strings.Contains(strings.ToLower(key), "pass"))
}

var authorizationHeader = regexp.MustCompile(`(?i)^(?:(?:basic|bearer|token|digest|apikey) \S{8}|\S{32})`)

var accessWords = []string{"access", "auth", "oauth", "api", "refresh", "bearer", "session", "id", "secret", "admin", "bot", "service"}
