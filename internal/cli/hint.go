package cli

import (
	"os"
	"slices"

	"github.com/kballard/go-shellquote"
)

// hint spells a command that can be pasted into a shell, and that reaches the same service as the same user.
func (s *session) hint(args ...string) string {
	words := slices.Concat(os.Args[:1], args)
	if s.dataDir != defaultData {
		words = append(words, "--data", s.dataDir)
	}
	if s.url != "" {
		words = append(words, "--url", s.url)
	}
	if s.as != "" {
		words = append(words, "--as", s.as)
	}
	return shellquote.Join(words...)
}
