package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/lists"
	"countersign/internal/tasks"
)

// withListFlags adds the flags that settle what a CSV file leaves open.
func (s *session) withListFlags(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&s.list.Decimal, "decimal", "", "the decimal mark in a CSV file: point or comma")
	cmd.Flags().StringVar(&s.list.Dates, "dates", "", "the order of dates in a CSV file: dmy, mdy or ymd")
	cmd.Flags().BoolVar(&s.list.NoTotals, "no-totals", false, "take each row of a CSV file as an item, even one that looks like a total")
	return cmd
}

// readParams turns KEY=VALUE, KEY=@FILE and KEY:=JSON into an object. schemas, if there are any, are by name.
func (s *session) readParams(pairs []string, schemas json.RawMessage) (json.RawMessage, error) {
	return s.readPairs(pairs, schemas, nil)
}

// readJobParams is readParams for a skill or plan, whose lists can be CSV files.
func (s *session) readJobParams(ctx context.Context, api client.Client, job tasks.Submission, pairs []string, schemas json.RawMessage) (json.RawMessage, error) {
	return s.readPairs(pairs, schemas, func(name string, file []byte) (json.RawMessage, error) {
		return s.readList(ctx, api, tasks.Upload{File: file, Param: name, Skill: job.Skill, Plan: job.Plan, Namespace: job.Namespace, Options: s.list})
	})
}

func (s *session) readPairs(pairs []string, schemas json.RawMessage, readTable func(name string, file []byte) (json.RawMessage, error)) (json.RawMessage, error) {
	var known map[string]json.RawMessage
	_ = json.Unmarshal(schemas, &known) // The service has checked them.
	params := map[string]any{}
	for _, pair := range pairs {
		name, text, found := strings.Cut(pair, "=")
		name, isJSON := strings.CutSuffix(name, ":")
		if _, given := params[name]; given {
			return nil, usage("%s is given twice", name)
		} else if !found || name == "" {
			return nil, usage("%.60q is not KEY=VALUE", pair)
		}
		value, err := []byte(text), error(nil)
		path, inFile := strings.CutPrefix(text, "@")
		if inFile {
			if value, err = s.readText(path); err != nil {
				return nil, usage("%s: %v", name, err)
			}
		}
		if inFile && !isJSON && readTable != nil && isTable(path, value, known[name]) {
			if params[name], err = readTable(name, value); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
		} else if params[name], err = readParam(value, isJSON, known[name]); err != nil {
			return nil, usage("%s: %v", name, err)
		}
	}
	return core.Encode(params)
}

// isTable goes by the parameter's schema or, where it has no type, by the file's name.
func isTable(path string, file []byte, schema json.RawMessage) bool {
	extension := strings.ToLower(filepath.Ext(path))
	named := extension == ".csv" || extension == ".tsv"
	if lists.IsList(schema) {
		return named || extension != ".json" && !bytes.HasPrefix(bytes.TrimSpace(file), []byte("["))
	}
	return named && !wantsText(schema)
}

func (s *session) readList(ctx context.Context, api client.Client, upload tasks.Upload) (json.RawMessage, error) {
	if len(upload.File) > lists.MaxBytes {
		return nil, usage("a list may have up to %d MiB", lists.MaxBytes>>20)
	}
	list, err := client.Post[lists.List](ctx, api, "/api/lists", upload)
	if err == nil {
		s.note("%s", strings.Join(append([]string{upload.Param + ": " + core.Count(list.Count, "row") + "."}, list.Notes...), "\n  "))
	}
	return list.Rows, err
}

func wantsText(schema json.RawMessage) bool {
	var wanted struct{ Type any }
	_ = json.Unmarshal(schema, &wanted)
	return wanted.Type == "string"
}

// readParam takes a value for text if its schema wants text, or if it is not JSON.
func readParam(text []byte, isJSON bool, schema json.RawMessage) (any, error) {
	if !utf8.Valid(text) {
		return nil, usage("it is not UTF-8 text")
	}
	value, err := core.Decode(text)
	if isJSON || err == nil && !wantsText(schema) {
		return value, err
	}
	return string(text), nil
}
