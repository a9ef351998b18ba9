package core

import (
	"regexp"
	"strings"
)

// Namespace is a path such as org/acme/dept/finance.
type Namespace string

// Everywhere is the root, above every other namespace.
const Everywhere Namespace = "*"

var namespaceForm = regexp.MustCompile(`^[\p{L}\p{N}_][\p{L}\p{N}_.@-]*(/[\p{L}\p{N}_][\p{L}\p{N}_.@-]*)*$`)

// Check reports why n is not a namespace.
func (n Namespace) Check() error {
	if n == Everywhere || len(n) <= 255 && namespaceForm.MatchString(string(n)) {
		return nil
	}
	return Errorf(CodeInvalid, "%.80q is not a namespace: write a path of up to 255 bytes, such as org/acme/dept/finance, or *", n)
}

// Covers reports whether n is other or one of its ancestors.
func (n Namespace) Covers(other Namespace) bool {
	return n == Everywhere || n == other || strings.HasPrefix(string(other), string(n)+"/")
}

// Related reports whether one of the two covers the other. Siblings are not related.
func (n Namespace) Related(other Namespace) bool { return n.Covers(other) || other.Covers(n) }

// Deeper returns the lower of two related namespaces.
func (n Namespace) Deeper(other Namespace) Namespace {
	if n.Covers(other) {
		return other
	}
	return n
}

// Above returns the lowest namespace that covers all of namespaces.
func Above(namespaces []Namespace) Namespace {
	above := namespaces[0]
	for _, namespace := range namespaces {
		for !above.Covers(namespace) {
			if cut := strings.LastIndex(string(above), "/"); cut > 0 {
				above = above[:cut]
			} else {
				above = Everywhere
			}
		}
	}
	return above
}
