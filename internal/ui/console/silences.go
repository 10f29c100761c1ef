package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/reactor"
)

type silencesView struct {
	Silences []silenceRow
	Rules    []control.Rule
	// The form, as a link filled it in or as it was refused.
	Rule, Key, For, Reason, Problem string
}

type silenceRow struct {
	reactor.Silence
	FitsNoRule bool
}

func (c *console) listSilences(v visit) error { return c.showSilences(v, http.StatusOK, "") }

func (c *console) showSilences(v visit, status int, problem string) error {
	silences, err := v.caller.Silences(v.Context())
	if err != nil {
		return err
	}
	view := silencesView{
		Rules: v.caller.Rules(), Problem: problem,
		Rule: v.text("rule"), Key: v.text("key"), For: cmp.Or(v.text("for"), "1h"), Reason: v.text("reason"),
	}
	for _, s := range silences {
		fits := slices.ContainsFunc(view.Rules, func(r control.Rule) bool { return glob.Match(s.Rule, r.Name) })
		view.Silences = append(view.Silences, silenceRow{s, !fits})
	}
	return c.render(v, page{Name: "silences", Section: "silences", Title: "Silences", Status: status, Body: view})
}

func (c *console) addSilence(v visit) error {
	span, err := duration.Parse(v.text("for"))
	if err != nil {
		return c.showSilences(v, http.StatusBadRequest, err.Error())
	}
	_, err = v.caller.AddSilence(v.Context(), reactor.Silence{
		Rule:   v.text("rule"),
		Key:    v.text("key"),
		Until:  time.Now().Add(span),
		Reason: v.text("reason"),
	})
	switch {
	case err == nil:
		return v.goTo("/silences")
	case errors.Is(err, control.ErrNoTarget):
		return c.showSilences(v, http.StatusBadRequest, "Give a rule or a key. The rule * silences everything.")
	case control.KindOf(err) == control.Invalid:
		return c.showSilences(v, http.StatusBadRequest, err.Error())
	default:
		return err
	}
}

func (c *console) removeSilence(v visit) error {
	if err := v.caller.RemoveSilence(v.Context(), v.PathValue("id")); err != nil {
		return err
	}
	return v.goTo("/silences")
}
