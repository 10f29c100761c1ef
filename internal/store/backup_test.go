package store

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

func filled(t *testing.T) (s *Store, backup []byte) {
	s = open(t, Options{})
	for _, log := range s.Logs() {
		must(t, log.Append(t.Context(), numbered(1, maxBatch+50)))
		must(t, log.DropBefore(t.Context(), 20))
	}
	var out bytes.Buffer
	must(t, s.Backup(t.Context(), &out))
	return s, out.Bytes()
}

func TestRestoreGivesEventsTheirPlaces(t *testing.T) {
	from, backup := filled(t)
	to := open(t, Options{})
	must(t, to.Restore(t.Context(), bytes.NewReader(backup)))
	for i, log := range to.Logs() {
		if !slices.Equal(contents(t, log), contents(t, from.Logs()[i])) {
			t.Errorf("the %s log differs", log.Name)
		}
	}
	if got := texts(t, to.Events.Range(t.Context(), 500, 500)); !slices.Equal(got, []string{"500"}) {
		t.Errorf("place 500 holds %v", got)
	}
	wantError(t, to.Restore(t.Context(), bytes.NewReader(backup)), "there is data here already")

	must(t, from.Events.DropBefore(t.Context(), maxBatch+51))
	var out bytes.Buffer
	must(t, from.Backup(t.Context(), &out))
	to = open(t, Options{})
	must(t, to.Restore(t.Context(), &out))
	if state, err := to.Events.State(t.Context()); err != nil || state.Last != maxBatch+50 {
		t.Errorf("with every event dropped, the log came back as %+v, %v", state, err)
	}
}

func TestDamagedBackupLeavesTheStoreEmpty(t *testing.T) {
	_, backup := filled(t)
	edited := func(from, to string) []byte {
		zr, err := gzip.NewReader(bytes.NewReader(backup))
		must(t, err)
		text, err := io.ReadAll(zr)
		must(t, err)
		var out bytes.Buffer
		zw := gzip.NewWriter(&out)
		_, err = io.WriteString(zw, strings.ReplaceAll(string(text), from, to))
		must(t, errors.Join(err, zw.Close()))
		return out.Bytes()
	}
	flipped := func(at int) []byte {
		data := slices.Clone(backup)
		data[at] ^= 1
		return data
	}
	to := open(t, Options{})
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"empty":        {nil, "not a Natron backup"},
		"text":         {[]byte("rules: []\n"), "not a Natron backup"},
		"other gzip":   {edited("natron_backup", "other"), "not a Natron backup"},
		"newer":        {edited(`"natron_backup":`, `"natron_backup":9`), "run a newer natron"},
		"cut":          {backup[:len(backup)/2], "damaged or cut short"},
		"cut in sum":   {backup[:len(backup)-2], "damaged or cut short"},
		"no end":       {edited(`{"end":true}`, ""), "damaged or cut short"},
		"flipped":      {flipped(len(backup) / 2), "damaged or cut short"},
		"wrong sum":    {flipped(len(backup) - 6), "damaged or cut short"},
		"unknown log":  {edited(`"history"`, `"mystery"`), "belongs to no log"},
		"out of place": {edited(`"seq":77,`, `"seq":78,`), "out of place"},
	} {
		t.Run(name, func(t *testing.T) { wantError(t, to.Restore(t.Context(), bytes.NewReader(c.data)), c.want) })
	}
	must(t, to.Restore(t.Context(), bytes.NewReader(backup)))
}

// A meddler acts once a backup has begun to write the journal.
type meddler struct {
	bytes.Buffer
	act func()
}

func (m *meddler) Write(p []byte) (int, error) {
	if m.Len() > maxPart && m.act != nil {
		m.act()
		m.act = nil
	}
	return m.Buffer.Write(p)
}

func longJournal(t *testing.T, s *Store) *Journal {
	j, _ := replayed(t, s, "a")
	entry := make([]byte, maxPageBytes+2*maxPart)
	rand.Read(entry)
	must(t, j.Append(t.Context(), entry))
	return j
}

func TestBackupOutlastsACompaction(t *testing.T) {
	s := open(t, Options{})
	j := longJournal(t, s)
	out := &meddler{act: func() {
		must(t, j.Append(t.Context(), []byte("snapshot")))
		must(t, j.DropBefore(t.Context(), j.Last()))
	}}
	must(t, s.Backup(t.Context(), out))
	to := open(t, Options{})
	must(t, to.Restore(t.Context(), &out.Buffer))
	if _, got := replayed(t, to, "b"); !slices.Equal(got, []string{"snapshot"}) {
		t.Errorf("the journal holds %.20q", got)
	}
}

func TestBackupFailsIfEventsAreDroppedUnderIt(t *testing.T) {
	s := open(t, Options{})
	longJournal(t, s)
	must(t, s.Events.Append(t.Context(), numbered(1, 5)))
	if err := s.Backup(t.Context(), &meddler{act: func() { must(t, s.Events.DropBefore(t.Context(), 3)) }}); !errors.Is(err, errOvertaken) {
		t.Errorf("got %v", err)
	}
}
