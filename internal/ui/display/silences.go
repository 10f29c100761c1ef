package display

import "github.com/natron/natron/reactor"

// Effect says what a silence does to the runs that fit it.
func Effect(s reactor.Silence) string {
	switch {
	case s.Defer:
		return "defers"
	case s.Minion != "":
		return "leaves out " + s.Minion
	}
	return "skips"
}
