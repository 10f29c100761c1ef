package sls

import (
	"bytes"
	"strings"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
)

// Skips reports whether reactor files must not see e, a bus.Event, because a
// reactor's own runner or wheel call fired it. Otherwise a file on salt/run/* would
// feed itself.
//
// The master reports those calls under its own user, so e.Cause must be filled
// in if a run caused the event.
func Skips(e event.Event) bool {
	if !strings.HasPrefix(e.Tag, "salt/run/") && !strings.HasPrefix(e.Tag, "salt/wheel/") {
		return false
	}
	if e.Cause != nil {
		return true
	}
	has := func(s string) bool { return bytes.Contains(e.Data, []byte(s)) }
	if has(`"runner.salt.cmd"`) && (has(`"`+wire.OwnCall+`"`) || has(`"fun_args":"`+wire.Trimmed)) {
		return true
	}
	// "Reactor" is Salt's own, which a shadow run sees.
	user := value.Field(e.Data, "user")
	return user == wire.User || user == "Reactor"
}
