package store

import (
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
)

func TestEachWayToLoseAConnectionIsWorthARetry(t *testing.T) {
	for _, lost := range []error{
		pgconn.ErrConnClosed, io.ErrUnexpectedEOF, &net.OpError{Op: "write", Err: syscall.EPIPE},
		&pgconn.PgError{Code: "57P01"}, &pgconn.PgError{Code: silentTooLong},
	} {
		assert.True(t, Unreachable(fmt.Errorf("store a vote: %w", lost)), lost)
	}
	for _, refused := range []error{pgx.ErrNoRows, &pgconn.PgError{Code: "23505"}, errors.New("conn closed")} {
		assert.False(t, Unreachable(refused), refused)
	}
}
