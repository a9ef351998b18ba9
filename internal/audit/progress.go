package audit

import "encoding/json"

// Sealed is the id of the last event under the newest seal that this process has seen.
func (l *Log) Sealed() int64 {
	var newest seal
	if head := l.head.Load(); head != nil {
		_ = json.Unmarshal([]byte(head.Body), &newest) // Its signature has been checked.
	}
	return newest.Last
}
