package event_test

import (
	"testing"

	"github.com/natron/natron/internal/event"
)

func TestReservedTags(t *testing.T) {
	reserved := event.Reserved{"salt/netapi/hook/ci/"}
	for _, tc := range []struct {
		source event.Source
		tag    string
		marked bool
		want   bool
	}{
		{source: event.SourceSalt, tag: "webhook/github/push", want: true},
		{source: event.SourceSalt, tag: "webhook", want: true},
		{source: event.SourceSalt, tag: "webhooks/github"},
		{source: event.SourceSalt, tag: "natron/run/a/failed", want: true},
		{source: event.SourceNATS, tag: "salt/netapi/hook/ci", want: true},
		{source: event.SourceNATS, tag: "salt/netapi/hook/ci/go", want: true},
		{source: event.SourceNATS, tag: "salt/netapi/hook/city"},
		{source: event.SourceWebhook, tag: "salt/netapi/hook/ci/go"},
		{source: event.SourceAPI, tag: "natron/run/a/failed"},
		{source: event.SourceNatron, tag: "natron/run/a/failed"},
		{source: event.SourceNatron, tag: "natron/run/a/failed", marked: true, want: true},
		{source: event.SourceNatron, tag: "webhook/github/push", want: true},
		{source: event.SourceNatron, tag: "salt/netapi/hook/ci/go", want: true},
	} {
		e := event.Event{Source: tc.source, Tag: tc.tag, Reserved: tc.marked}
		if got := reserved.Bars(e); got != tc.want {
			t.Errorf("Bars(%+v) = %t, want %t", tc, got, tc.want)
		}
	}
}
