package cli

import (
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"countersign/internal/core"
)

// open opens a file, or standard input for "-".
func (s *session) open(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(s.in), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, usage("%v", err)
	}
	return file, nil
}

// readText reads what open does, as UTF-8 unless a byte-order mark says otherwise.
func (s *session) readText(path string) ([]byte, error) {
	source, err := s.open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), core.MaxListBody+1))
	if err != nil {
		return nil, usage("read %s: %v", path, err)
	} else if len(text) > core.MaxListBody {
		return nil, usage("%s is over the limit of %d MiB", path, core.MaxListBody>>20)
	}
	return text, nil
}
