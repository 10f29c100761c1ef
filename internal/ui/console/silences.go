package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/reactor"
)

type silencesView struct {
	Viewer   *control.Caller
	Silences []silenceRow
	Rules    []control.Rule
	// The form, as a link filled it in or as it was refused.
	Rule, Key, Minion, From, For, Reason, Problem string
	Defer                                         bool
}

type silenceRow struct {
	reactor.Silence
	IsDue   bool
	Warning string
}

func (c *console) listSilences(v visit) error { return c.showSilences(v, http.StatusOK, "") }

func (c *console) showSilences(v visit, status int, problem string) error {
	silences, err := v.caller.Silences(v.Context())
	if err != nil {
		return err
	}
	rules, err := v.caller.Rules()
	if err != nil {
		return err
	}
	view := silencesView{
		Viewer:  v.caller,
		Rules:   rules,
		Rule:    v.text("rule"),
		Key:     v.text("key"),
		Minion:  v.text("minion"),
		From:    v.text("from"),
		For:     cmp.Or(v.text("for"), "1h"),
		Reason:  v.text("reason"),
		Problem: problem,
		Defer:   v.text("effect") == "defer",
	}
	warnings, err := v.caller.SilenceWarnings(v.Context(), silences...)
	if err != nil {
		return err
	}
	for _, s := range silences {
		view.Silences = append(view.Silences, silenceRow{Silence: s, Warning: warnings[s.ID], IsDue: s.From.After(time.Now())})
	}
	return c.render(v, page{Name: "silences", Section: "silences", Title: "Silences", Status: status, Body: view})
}

func (c *console) addSilence(v visit) error {
	span, err := duration.Parse(v.text("for"))
	if err != nil {
		return c.showSilences(v, http.StatusBadRequest, err.Error())
	}
	from, err := startOfSilence(v)
	if err != nil {
		return c.showSilences(v, http.StatusBadRequest, err.Error())
	}
	_, err = v.caller.AddSilence(v.Context(), reactor.Silence{
		Rule:   v.text("rule"),
		Key:    v.text("key"),
		Minion: v.text("minion"),
		Defer:  v.text("effect") == "defer",
		From:   from,
		Until:  cmp.Or(from, time.Now()).Add(span),
		Reason: v.text("reason"),
	})
	switch {
	case err == nil:
		return v.goTo("/silences")
	case errors.Is(err, control.ErrNoTarget):
		return c.showSilences(v, http.StatusBadRequest, "Give a rule or a key, or a minion. The rule * silences everything.")
	case control.KindOf(err) == control.Invalid:
		return c.showSilences(v, http.StatusBadRequest, err.Error())
	default:
		return err
	}
}

// startOfSilence reads the time in the browser's zone or, if no script has named that, in UTC.
func startOfSilence(v visit) (time.Time, error) {
	if v.text("from") == "" {
		return time.Time{}, nil
	}
	zone, err := time.LoadLocation(v.text("zone"))
	if err != nil {
		return time.Time{}, fmt.Errorf("the browser's time zone: %w", err)
	}
	from, err := time.ParseInLocation("2006-01-02T15:04", v.text("from"), zone)
	if err != nil {
		return time.Time{}, fmt.Errorf("%q is not a time such as 2026-03-01T09:00", v.text("from"))
	}
	return from, nil
}

func (c *console) removeSilence(v visit) error {
	if err := v.caller.RemoveSilence(v.Context(), v.PathValue("id")); err != nil {
		return err
	}
	return v.goTo("/silences")
}
