package postgres

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"slices"
	"strconv"
)

// privateGroup is in a range that systems leave unassigned. Running with it keeps other processes of
// a shared account, such as nobody, from tracing Postgres or reaching its files through /proc.
const privateGroup = 60753

// account is the unprivileged user that Postgres runs as when this process is root.
// A nil account is this process's own user.
type account struct{ uid int }

// accountFor prefers the owner of existing data, so that a run under sudo takes nothing from them.
func accountFor(home string) (*account, error) {
	if err := checkPlatform(); err != nil || os.Geteuid() != 0 {
		return nil, err
	}
	if info, err := os.Stat(home); err == nil && ownerOf(info) != 0 {
		return &account{uid: ownerOf(info)}, nil
	}
	found, err := user.Lookup("postgres")
	if err != nil {
		found, err = user.Lookup("nobody")
	}
	if err != nil {
		return nil, fmt.Errorf("find a user for Postgres, which refuses root: %w. Add the user postgres, or run as an ordinary user", err)
	}
	uid, err := strconv.Atoi(found.Uid)
	return &account{uid: uid}, err
}

// adopt gives the account a home that root owns: a new one, or one that root copied.
func (a *account) adopt(home string) error {
	if a == nil {
		return nil
	}
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if info, err := root.Stat("."); err != nil || ownerOf(info) == a.uid {
		return err
	}
	var paths []string
	err = fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	})
	if err != nil {
		return err
	}
	// The home itself goes last, so that an interrupted change is taken up again.
	for _, path := range slices.Backward(paths) {
		if err := root.Lchown(path, a.uid, privateGroup); err != nil {
			return a.explain(err)
		}
	}
	return nil
}

// explain adds what to do when root cannot act as the account.
func (a *account) explain(err error) error {
	if a == nil {
		return err
	}
	return fmt.Errorf("%w\nPostgres refuses root, so it runs as user %d. That user must be able to read Postgres's programs, and root needs "+
		"the capabilities SETUID, SETGID, CHOWN, DAC_OVERRIDE and KILL. Otherwise run as an ordinary user, or set [database] url", err, a.uid)
}
