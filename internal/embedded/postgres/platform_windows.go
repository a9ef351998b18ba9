package postgres

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

var errUnsupported = errors.New("a private Postgres needs Linux or macOS: set [database] url")

func checkPlatform() error { return errUnsupported }

func processAttributes(*account) *syscall.SysProcAttr { return nil }

func ownerOf(fs.FileInfo) int { return 0 }

func tryLock(*os.File) (bool, error) { return false, errUnsupported }
