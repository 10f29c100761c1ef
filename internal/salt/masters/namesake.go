package masters

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"
)

const (
	// namePrefix is followed by a master's name.
	namePrefix = "masters.name."
	// namesakePatience is for an instance that is subscribed and does not answer.
	namesakePatience = 2 * time.Second
)

// A claim says which master an instance takes a name for.
type claim struct {
	Instance string `json:"instance"`
	// Started tells the master from others. It is zero if that has never run.
	Started time.Time `json:"started"`
}

// claimName refuses a name that another instance has for another master. Each event
// would count twice, and calls would go to whichever of the two.
func (d *delegate) claimName() (release func(), err error) {
	g := d.group
	topic := namePrefix + g.self
	ctx, cancel := context.WithTimeout(context.Background(), namesakePatience)
	defer cancel()
	text, _ := d.Link.Ask(ctx, topic, nil) // mostly, nobody has the name
	var other claim
	_ = json.NewDecoder(bytes.NewReader(text)).Decode(&other) // the first of those that have
	own := g.config.StartTime()
	if !own.IsZero() && !other.Started.IsZero() && !own.Equal(other.Started) {
		return nil, fmt.Errorf("instance %s has the salt.name %s too, and is beside another master: give each master its own name", other.Instance, g.self)
	}
	return d.Link.Serve(topic, func([]byte) []byte {
		text, _ := json.Marshal(claim{Instance: d.Instance, Started: g.config.StartTime()}) // a file's time always encodes
		return text
	})
}
