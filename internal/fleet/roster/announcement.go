package roster

import (
	"bytes"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
)

// An Announcement is the master's word that it has sent a job.
type Announcement struct {
	JID  string
	data []byte // of its event
}

// AnnouncementIn reads the data of an event only if its tag is that of an announcement.
func AnnouncementIn(stored event.Stored) (a Announcement, isAnnouncement bool, err error) {
	tag := wire.ParseJobTag(stored.Envelope.Tag)
	if !tag.IsNewJob() || len(tag.JID) > maxJID {
		return Announcement{}, false, nil
	}
	data, err := DataFromMaster(stored)
	return Announcement{JID: tag.JID, data: data}, data != nil, err
}

// Fun returns the function that the job calls.
func (a Announcement) Fun() string { return value.Field(a.data, "fun") }

// Minions yields those that the job was sent to.
func (a Announcement) Minions(yield func(string) bool) {
	list := value.Member(a.data, "minions")
	if !bytes.HasPrefix(list, []byte("[")) {
		return
	}
	for id := range value.Strings(list) {
		if !yield(string(id)) {
			return
		}
	}
}

// Names reports whether the job was sent to a minion.
func (a Announcement) Names(minion string) bool {
	for id := range a.Minions {
		if id == minion {
			return true
		}
	}
	return false
}
