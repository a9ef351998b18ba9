package core

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// KeyPrefix begins every API key that Countersign issues.
const KeyPrefix = "csk_"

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

func eachShaped(text string, limit int, visit func(kind shape, secret string)) {
	eachShape(text, func(kind shape) {
		for _, groups := range kind.pattern.FindAllStringSubmatch(text, limit) {
			if plausible("", groups[1]) {
				visit(kind, groups[1])
			}
		}
	})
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
