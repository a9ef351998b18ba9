package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"countersign/internal/client"
)

// exportCalls prints a task's calls as CSV: to a file or pipe as it comes, and to a screen as harmless text.
func (s *session) exportCalls(ctx context.Context, api client.Client, id string) error {
	file, err := api.Open(ctx, http.MethodGet, client.Path("/api/tasks/%s/calls.csv", id), nil)
	if err != nil {
		return err
	}
	defer file.Close()
	if s.screen {
		var text []byte
		text, err = io.ReadAll(file)
		s.say("%s", strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")))
	} else {
		_, err = io.Copy(s.out, file)
	}
	if err != nil {
		return fmt.Errorf("the export is not whole: %w", err)
	}
	return nil
}
