package console

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/offline/plan"
)

type startView struct {
	control.Rule
	Viewer *control.Caller
	Fields []inputField
	Minion string
	Now    bool
	// Key is the same for each post of one form, so that a repeat starts nothing.
	Key string

	Problem string
	Plan    *plan.Plan
	// Previewed stands for the rule and the values that Plan was made of. It is empty
	// unless those can be started.
	Previewed string
	// Changed says that Start was pressed for other values, or another rule, than were previewed.
	Changed bool
}

func (c *console) showStart(v visit, status int, view startView) error {
	view.Viewer = v.caller
	return c.render(v, page{Name: "start", Section: "rules", Title: "Start " + line(view.Name), Status: status, Body: view})
}

func (c *console) startForm(v visit) error {
	rule, err := v.caller.RuleToStart(v.PathValue("name"))
	if err != nil {
		return err
	}
	view := startView{Rule: rule, Key: rand.Text()}
	for _, in := range rule.Inputs {
		view.Fields = append(view.Fields, newInputField(in))
	}
	return c.showStart(v, http.StatusOK, view)
}

// start shows the dry run. It starts the rule only if that is asked for, and
// nothing has changed since the dry run that was shown.
func (c *console) start(v visit) error {
	rule, err := v.caller.RuleToStart(v.PathValue("name"))
	if err != nil {
		return err
	}
	view := startView{Rule: rule, Minion: v.text("minion"), Now: v.PostForm.Has("now"), Key: v.text("key")}
	request := control.Start{Minion: view.Minion, Now: view.Now, Key: view.Key}
	for _, in := range rule.Inputs {
		field := newInputField(in)
		field.read(v.PostForm, &request)
		view.Fields = append(view.Fields, field)
	}
	encoded, _ := json.Marshal(request) // it holds only strings
	digest := event.DeriveID(rule.Hash, string(encoded))
	wantsStart := v.PostForm.Has("start")
	if wantsStart && v.text("previewed") == digest {
		return startRule(v, rule.Name, request)
	}

	ctx, cancel := context.WithTimeout(v.Context(), tryTime)
	defer cancel()
	made, err := v.caller.PlanRule(ctx, rule.Name, request)
	if err != nil && control.KindOf(err) == control.Invalid {
		view.Problem = err.Error()
		return c.showStart(v, http.StatusBadRequest, view)
	}
	if err != nil {
		return err
	}
	view.Plan = &made
	view.Changed = wantsStart
	if slices.ContainsFunc(made.Rules, func(r plan.Rule) bool { return r.Matched }) {
		view.Previewed = digest
	}
	return c.showStart(v, http.StatusOK, view)
}

func startRule(v visit, rule string, request control.Start) error {
	started, err := v.caller.StartRule(v.Context(), rule, request)
	if err != nil {
		return err
	}
	if len(started.Runs) == 1 {
		return v.goTo("/runs/" + url.PathEscape(started.Runs[0].ID))
	}
	return v.goTo(link("/runs", "rule", rule))
}

// An inputField is an input in a form.
type inputField struct {
	control.Input
	// Values has what is picked, for a list with choices, and otherwise the one text.
	Values []string
}

func newInputField(in control.Input) inputField {
	field := inputField{Input: in, Values: []string{textOf(in.Default)}}
	var items []json.RawMessage
	if in.Type != "list" || in.Default != nil && json.Unmarshal(in.Default, &items) != nil {
		return field
	}
	var texts []string
	for _, item := range items {
		texts = append(texts, textOf(item))
	}
	asLines, _ := json.Marshal(strings.FieldsFunc(strings.Join(texts, "\n"), isListSeparator))
	switch {
	case field.IsMultiple():
		field.Values = texts
	case len(items) == 0 || string(asLines) == string(in.Default): // otherwise only JSON can say it
		field.Values = []string{strings.Join(texts, "\n")}
	}
	return field
}

func isListSeparator(r rune) bool { return r == ',' || r == '\n' }

// textOf returns a JSON string's text, and any other JSON as it is written.
func textOf(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// IsMultiple reports whether several choices can be picked.
func (f inputField) IsMultiple() bool { return f.Type == "list" && f.Choices != nil }

// Text is what has been typed or picked.
func (f inputField) Text() string { return strings.Join(f.Values, "\n") }

// Has reports whether a choice is picked.
func (f inputField) Has(choice string) bool { return slices.Contains(f.Values, choice) }

// read takes the field's value from form, and adds it to request. A default that
// is left as it was shown is not sent, since it may have been masked.
func (f *inputField) read(form url.Values, request *control.Start) {
	shown := f.Text()
	f.Values = nil
	for _, text := range form["input."+f.Name] {
		f.Values = append(f.Values, strings.ReplaceAll(text, "\r\n", "\n"))
	}
	switch {
	case f.Text() == shown: // a required input is then missing
	case f.IsMultiple():
		picked, _ := json.Marshal(append([]string{}, f.Values...))
		request.SetText(f.Name, string(picked))
	default:
		request.SetText(f.Name, f.Text())
	}
}
