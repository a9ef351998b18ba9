package audit

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"unicode/utf8"

	"countersign/internal/core"
	"countersign/internal/store"
)

// A masker hides secrets in the parts of a bundle. It leaves a part that has none byte for byte
// as it is, so that its digest can be checked offline, and otherwise adds its name to masked.
type masker struct{ secrets core.Secrets }

func note(name string, masked *[]string) {
	if !slices.Contains(*masked, name) {
		*masked = append(*masked, name)
	}
}

func (m masker) text(text, name string, masked *[]string) string {
	hidden := m.secrets.Mask(text)
	if hidden != text {
		note(name, masked)
	}
	return hidden
}

func (m masker) json(data json.RawMessage, name string, masked *[]string) json.RawMessage {
	if data == nil {
		return nil
	}
	plain, err := core.Decode(data)
	if err == nil && utf8.Valid(data) && reflect.DeepEqual(plain, m.secrets.MaskValue(plain)) {
		return data
	}
	hidden, _ := core.Encode(m.secrets.With(core.Harvest(plain, store.MaxHarvest)...).MaskValue(plain))
	if err == nil && utf8.Valid(data) && !bytes.Contains(hidden, []byte(core.Masked)) {
		return data // Masking only respelled JSON inside a string.
	}
	note(name, masked)
	return hidden
}

// list is json for a list that may be too long to decode whole.
func (m masker) list(data json.RawMessage, name string, masked *[]string) json.RawMessage {
	var items []json.RawMessage
	if json.Unmarshal(data, &items) != nil {
		return m.json(data, name, masked)
	}
	for i, item := range items {
		items[i] = m.json(item, name, masked)
	}
	data, _ = core.Encode(items)
	return data
}

func (m masker) detail(data json.RawMessage) json.RawMessage {
	plain, _ := core.Decode(data)
	detail, _ := plain.(store.Detail)
	data, _ = core.Encode(store.MaskDetail(m.secrets, detail))
	return data
}
