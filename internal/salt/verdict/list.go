package verdict

import (
	"cmp"
	"strings"

	"github.com/natron/natron/internal/value"
)

// A ListedState is one state of a state run, for a person to read. Nothing in it has been masked.
type ListedState struct {
	ID, Name, SLS string
	Function      string // such as file.managed
	Status        Status // OK, Changed or Failed
	// WouldChange says that the state was only tested.
	WouldChange bool
	Comment     string
	Changes     map[string]any
	Millis      float64
}

// ListStates returns the states in the JSON of a return, in run order; none if it is not a state run's.
func ListStates(text []byte) []ListedState {
	ret := value.Part(text)
	entries, _ := unwrap(ret).(map[string]any)
	var list []ListedState
	for _, s := range statesOf(ret) {
		fields, _ := entries[s.key].(map[string]any)
		listed := ListedState{
			ID:          s.id,
			Status:      s.status(),
			WouldChange: s.pending,
			Comment:     cmp.Or(s.comment, commentOf(fields["comment"])),
			Millis:      s.millis,
		}
		if !s.isStray {
			parts := strings.Split(s.key, keySeparator)
			last := len(parts) - 1
			listed.Name = strings.Join(parts[2:last], keySeparator)
			listed.Function = parts[0] + "." + parts[last]
		}
		listed.SLS, _ = fields["__sls__"].(string)
		listed.Changes, _ = fields["changes"].(map[string]any)
		list = append(list, listed)
	}
	return list
}

func (s state) status() Status {
	switch {
	case s.failed:
		return Failed
	case s.changed:
		return Changed
	}
	return OK
}
