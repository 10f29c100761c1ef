package wire

import (
	"reflect"
	"testing"
)

func TestAnnouncementIn(t *testing.T) {
	const listing = `{"minions": ["web1"]}`
	announced := Announcement{Syndic: "relay", Minions: []string{"web1"}}
	for _, c := range []struct {
		tag, data string
		want      Announcement
	}{
		{"syndic/relay/12", listing, announced},
		{"syndic/relay/salt/job/12/new", listing, announced},
		{"syndic/upper/syndic/relay/12", listing, announced},
		{"syndic/relay/112", listing, Announcement{}},
		{"salt/job/12/new", listing, Announcement{}},
		{"syndic/relay/12", `{"minions": ["web1"], "cmd": "_minion_event"}`, Announcement{}},
		{"syndic/relay/12", `{"minions": "VALUE_TRIMMED"}`, Announcement{}},
	} {
		got, ok := AnnouncementIn("12", c.tag, []byte(c.data))
		if !reflect.DeepEqual(got, c.want) || ok != (c.want.Syndic != "") {
			t.Errorf("%s %s: got %+v, %v", c.tag, c.data, got, ok)
		}
	}
}
