package verdict

import "encoding/json"

// FindJob is the function of the probe that asks a minion whether it is running a job.
const FindJob = "saltutil.find_job"

// SearchKey is the one key in the return of a search, which is the probe that looks
// for a job wherever a minion may keep it.
const SearchKey = "natron_search"

// A Search is what a minion answers to one.
type Search struct {
	// HasJob says that the job is running, or waits in a queue.
	HasJob bool `json:"has_job"`
	// Uptime is how many seconds ago the minion's process began; 0 if it cannot tell.
	Uptime float64 `json:"uptime"`
}

// searchIn returns nil for a return that is no answer to a search.
func searchIn(ret any) *Search {
	fields, _ := ret.(map[string]any)
	text, _ := fields[SearchKey].(json.RawMessage)
	var search Search
	if json.Unmarshal(text, &search) != nil {
		return nil
	}
	return &search
}
