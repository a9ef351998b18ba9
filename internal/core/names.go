package core

import (
	"regexp"

	"github.com/google/uuid"
)

var nameForm = regexp.MustCompile(`^[\p{L}\p{N}_][\p{L}\p{N}_.@+-]*$`)

// CheckName reports why name cannot be the name of a user, role, key or skill.
func CheckName(what, name string) error {
	if len(name) <= 128 && nameForm.MatchString(name) {
		return nil
	}
	return Errorf(CodeInvalid, "%.80q is not a valid %s: use up to 128 letters, digits and _ . @ + -", name, what)
}

// NewID returns an id that sorts after those made before it.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }
