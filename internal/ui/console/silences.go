package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/reactor"
)

type silencesView struct {
	Silences []silenceRow
	Rules    []*ruleset.Rule
	// The form, as a link filled it in or as it was refused.
	Rule, Key, For, Reason, Problem string
}

type silenceRow struct {
	reactor.Silence
	FitsNoRule bool
}

func (c *console) listSilences(v visit) error { return c.showSilences(v, http.StatusOK, "") }

func (c *console) showSilences(v visit, status int, problem string) error {
	silences, err := c.Reactor.Silences(v.Context())
	if err != nil {
		return err
	}
	view := silencesView{
		Rules: ruleset.Of(c.Reactor.Rules()).Rules(), Problem: problem,
		Rule: v.text("rule"), Key: v.text("key"), For: cmp.Or(v.text("for"), "1h"), Reason: v.text("reason"),
	}
	for _, s := range silences {
		fits := slices.ContainsFunc(view.Rules, func(r *ruleset.Rule) bool { return glob.Match(s.Rule, r.Name) })
		view.Silences = append(view.Silences, silenceRow{s, !fits})
	}
	return c.render(v, page{Name: "silences", Section: "silences", Title: "Silences", Status: status, Body: view})
}

func (c *console) addSilence(v visit) error {
	s := reactor.Silence{Rule: v.text("rule"), Key: v.text("key"), Reason: v.text("reason"), By: v.user}
	if s.Rule == "" && s.Key == "" {
		return c.showSilences(v, http.StatusBadRequest, "Give a rule or a key. The rule * silences everything.")
	}
	span, err := duration.Parse(v.text("for"))
	if err != nil {
		return c.showSilences(v, http.StatusBadRequest, err.Error())
	}
	s.Until = time.Now().Add(span)
	if _, err = c.Reactor.AddSilence(v.Context(), s); errors.Is(err, reactor.ErrRefused) {
		return c.showSilences(v, http.StatusBadRequest, err.Error())
	} else if err != nil {
		return err
	}
	return v.goTo("/silences")
}

func (c *console) removeSilence(v visit) error {
	if err := c.Reactor.RemoveSilence(v.Context(), v.PathValue("id")); err != nil {
		return err
	}
	return v.goTo("/silences")
}
