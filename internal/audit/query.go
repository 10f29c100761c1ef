package audit

import "time"

// A Query picks entries. Its zero fields pick all.
type Query struct {
	Since  time.Time
	User   string
	Action Action
	// Before is the Cursor of an entry. Only those that were stored earlier are picked.
	Before uint64
}

// A Listed is an Entry and where it stands in the record.
type Listed struct {
	Entry
	Cursor uint64 `json:"cursor"`
}

// Picks reports whether an entry passes the query.
func (q Query) Picks(e Listed) bool {
	switch {
	case q.Before > 0 && e.Cursor >= q.Before:
		return false
	case q.User != "" && q.User != e.User:
		return false
	case q.Action != "" && q.Action != e.Action:
		return false
	}
	return !e.Time.Before(q.Since)
}
