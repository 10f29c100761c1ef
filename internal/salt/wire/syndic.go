package wire

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/salt/verdict"
)

// HasSyndics reports whether the master passes its jobs on to other masters. It then
// publishes a job even if none of its own keys match.
func (c *Config) HasSyndics() bool { return c.Options["order_masters"] == true }

// Syndics returns the ids of the syndics that have ever passed a return up.
func (c *Config) Syndics() []string {
	entries, _ := os.ReadDir(filepath.Join(c.CacheDir, "syndics")) // there is none until then
	var ids []string
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

// An Announcement names the minions that the master behind a syndic has sent a job to.
// A master that matches none announces nothing.
type Announcement struct {
	Syndic  string
	Minions []string
}

// AnnouncementTags returns the globs for the tags of a job's announcements. The
// first is that of Salt 3006 and 3007.
func AnnouncementTags(jid string) []string {
	return []string{
		"syndic/*/" + glob.Quote(jid),
		"syndic/*/salt/job/" + glob.Quote(jid) + "/new",
	}
}

// AnnouncementIn reads an event that may be an announcement of a job.
func AnnouncementIn(jid, tag string, data []byte) (a Announcement, ok bool) {
	path, isBare := strings.CutSuffix(tag, "/"+jid)
	path, isNew := strings.CutSuffix(path, "/salt/job/"+jid+"/new")
	var fields struct {
		Cmd     any
		Minions []string
	}
	isAnnouncement := strings.HasPrefix(tag, "syndic/") && (isBare || isNew)
	if !isAnnouncement || json.Unmarshal(data, &fields) != nil || verdict.SentByMinion(fields.Cmd) {
		return Announcement{}, false
	}
	nearestToMinions := path[strings.LastIndexByte(path, '/')+1:] // each syndic on the way up puts its id first
	return Announcement{Syndic: nearestToMinions, Minions: fields.Minions}, true
}

// CachedAnnouncements reads a job's announcements from the default job cache.
func (c *Config) CachedAnnouncements(jid string) []Announcement {
	dir := c.jobDir(jid)
	if dir == "" {
		return nil
	}
	entries, _ := os.ReadDir(dir) // the caller makes do without
	var announcements []Announcement
	for _, entry := range entries {
		rest, isList := strings.CutPrefix(entry.Name(), ".minions.")
		syndic, isOfSyndic := strings.CutSuffix(rest, ".p")
		if !isList || !isOfSyndic {
			continue
		}
		a := Announcement{Syndic: syndic}
		text, _ := readPacked(filepath.Join(dir, entry.Name())) // then it does not decode
		if json.Unmarshal(text, &a.Minions) == nil {
			announcements = append(announcements, a)
		}
	}
	return announcements
}
