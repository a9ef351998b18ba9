package app

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"
)

// KeyFile is where a data folder keeps a key that was made for user.
func KeyFile(dataDir, user string) string { return filepath.Join(dataDir, user+".key") }

// KeepKey writes a user's key to a data folder, for its owner alone to read.
func KeepKey(dataDir, user, secret string) error {
	return maybe.WriteFile(KeyFile(dataDir, user), []byte(secret+"\n"), os.FileMode(0o600))
}

// KeptKey reads a user's key from a data folder. It is "" if there is none that can be read.
func KeptKey(dataDir, user string) string {
	secret, _ := os.ReadFile(KeyFile(dataDir, user))
	return strings.TrimSpace(string(secret))
}
