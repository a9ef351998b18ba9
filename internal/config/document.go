package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"countersign/internal/core"
)

const (
	// maxKeyLength bounds a key's whole path, and with it how deep tables can nest.
	maxKeyLength = 512
	// maxKeys counts list items too. The parser's time grows with the square of a table's keys.
	maxKeys = 10_000
)

// document knows on which line of a file each key is. Keys are written as "boundary.rules[2].when".
type document struct {
	name  string
	lines map[string]int
}

func (d document) has(key string) bool { return d.lines[key] > 0 }

// lineOf returns the line of key, or else of the nearest table around it, or else 0.
func (d document) lineOf(key string) int {
	for key != "" && !d.has(key) {
		key = parent(key)
	}
	return d.lines[key]
}

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func child(key, name string) string {
	if !bareKey.MatchString(name) {
		name = strconv.Quote(name)
	}
	if key == "" {
		return name
	}
	return key + "." + name
}

func element(key string, index int) string { return key + "[" + strconv.Itoa(index) + "]" }

func parent(key string) string { return key[:max(0, strings.LastIndexAny(key, ".["))] }

// parseDocument returns the lines of the keys in text, and their values.
func parseDocument(name string, text []byte) (document, map[string]any, error) {
	x := indexer{document: document{name, map[string]int{}}, tableCounts: map[string]int{}}
	x.index(text)
	if x.overLimit != nil {
		return document{}, nil, x.overLimit
	}
	tree := map[string]any{}
	err := toml.Unmarshal(text, &tree)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		return document{}, nil, x.syntaxError(syntax, text)
	}
	if err != nil {
		return document{}, nil, x.errorOn(0, "", err)
	}
	return x.document, tree, nil
}

type indexer struct {
	document
	lineEnds    []int
	tableCounts map[string]int
	headerLines []int
	headers     []string
	overLimit   error
}

// index stops at the first syntax error, which toml.Unmarshal then reports.
func (x *indexer) index(text []byte) {
	for offset, b := range text {
		if b == '\n' {
			x.lineEnds = append(x.lineEnds, offset)
		}
	}
	var parser unstable.Parser
	parser.Reset(text)
	for table := ""; x.overLimit == nil && parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			x.keyValue(table, node)
			continue
		}
		var line int
		table, line = x.key("", node)
		x.headers, x.headerLines = append(x.headers, table), append(x.headerLines, line)
	}
}

// key records each part of a dotted key or a table's header, and returns the whole.
func (x *indexer) key(key string, node *unstable.Node) (_ string, line int) {
	for parts := node.Key(); x.overLimit == nil && parts.Next(); {
		key, line = child(key, string(parts.Node().Data)), x.lineAt(parts.Node())
		x.record(key, line)
		if node.Kind == unstable.ArrayTable && parts.IsLast() {
			x.tableCounts[key]++
		}
		if count := x.tableCounts[key]; count > 0 {
			key = element(key, count-1)
			x.record(key, line)
		}
	}
	return key, line
}

func (x *indexer) keyValue(table string, node *unstable.Node) {
	key, line := x.key(table, node)
	x.value(key, line, node.Value())
}

func (x *indexer) value(key string, line int, node *unstable.Node) {
	for i, children := 0, node.Children(); x.overLimit == nil && children.Next(); i++ {
		item := children.Node()
		if node.Kind == unstable.InlineTable {
			x.keyValue(key, item)
			continue
		}
		line = max(line, x.lineAt(item)) // a nested array has no position of its own
		x.record(element(key, i), line)
		x.value(element(key, i), line, item)
	}
}

func (x *indexer) record(key string, line int) {
	switch {
	case x.has(key):
	case len(key) > maxKeyLength:
		x.overLimit = x.errorOn(line, "", fmt.Errorf("a key with the tables around it is over %d bytes", maxKeyLength))
	case len(x.lines) >= maxKeys:
		x.overLimit = x.errorOn(line, "", fmt.Errorf("the file has over %d keys and list items", maxKeys))
	default:
		x.lines[key] = line
	}
}

func (x *indexer) lineAt(node *unstable.Node) int {
	before, _ := slices.BinarySearch(x.lineEnds, int(node.Raw.Offset))
	return before + 1
}

var (
	// quotedSource matches the parts of the parser's messages that repeat the file, which may be a secret.
	quotedSource = regexp.MustCompile(`( but got|:)? U\+[0-9A-F]+( '.')?|: strconv\..*`)
	assignment   = regexp.MustCompile(`^\s*(\w+)\s*[=:]\s*(.?)`)
)

func (x *indexer) syntaxError(syntax *toml.DecodeError, text []byte) error {
	line, column := syntax.Position()
	source := strings.Split(string(text), "\n")[line-1]
	cause := core.Printable(quotedSource.ReplaceAllString(strings.TrimPrefix(syntax.Error(), "toml: "), ""))
	if column <= len(source) && source[column-1] >= utf8.RuneSelf {
		cause += " (it is not ASCII: look for a curly quote or a no-break space, and save the file as UTF-8)"
	}
	if strings.HasPrefix(source, "```") {
		cause += " (remove the ``` lines, which belong to the page that this was copied from)"
	}
	key := ""
	// Only a known name is repeated: anything else may be a piece of a pasted secret.
	found := assignment.FindStringSubmatch(source)
	if found != nil && len(tablesWith(found[1])) > 0 {
		if above, _ := slices.BinarySearch(x.headerLines, line); above > 0 {
			key = x.headers[above-1]
		}
		key = child(key, found[1])
		if !strings.ContainsAny(found[2], `"'[{`) && !strings.Contains(cause, "already") {
			cause += `; write KEY = VALUE, with text, durations and "${VAR}" in straight quotes`
		}
	}
	return x.errorOn(line, key, errors.New("invalid TOML: "+cause))
}
