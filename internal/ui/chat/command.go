package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/ui/chat/socket"
)

// commandName is the command as the manifest has it. An app that renames it works too.
const commandName = "/natron"

// A command is what may follow the slash command.
type command struct {
	name  string // one word or two
	usage string
	doc   string
	// run returns the reply. It asks control before it tells anything of the service.
	run func(context.Context, *request) (string, error)
	// changes is false for one that only reads.
	changes bool
}

func commands() []command {
	return []command{
		{name: "run", usage: "RULE [NAME=VALUE…] [--minion ID] [--now]", doc: "starts a rule", run: startRule, changes: true},
		{name: "runs", usage: "[--rule NAME] [--status STATUS] [--minion ID]", doc: "lists the latest runs", run: listRuns},
		{name: "runs show", usage: "ID", doc: "shows the steps of a run", run: showRun},
		{name: "minion", usage: "ID", doc: "says how a minion stands", run: showMinion},
		{name: "silence", doc: "lists the silences", run: listSilences},
		{name: "silence add", usage: "[RULE [KEY]] [--minion GLOB] [--for 1h] [--defer] [--reason TEXT]", doc: "holds runs back", run: addSilence, changes: true},
		{name: "silence remove", usage: "ID", doc: "lifts a silence", run: removeSilence, changes: true},
		{name: "help", doc: "shows this", run: help},
	}
}

// A request is one use of a command.
type request struct {
	caller *control.Caller
	// key is the same if Slack sends the request again.
	key   string
	words []string // those after the command's name
	flags *pflag.FlagSet
}

// A usageError is a mistake in what was typed.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// parse reads the flags that have been defined, and returns the other words.
func (r *request) parse(least, most int) ([]string, error) {
	if err := r.flags.Parse(r.words); err != nil {
		return nil, usageError{err}
	}
	var empty error
	r.flags.Visit(func(f *pflag.Flag) {
		if f.Value.String() == "" { // left out, it would mean every rule or minion
			empty = usagef("--%s is empty", f.Name)
		}
	})
	args := r.flags.Args()
	switch {
	case empty != nil:
		return nil, empty
	case len(args) < least:
		return nil, usagef("something is missing")
	case len(args) > most:
		return nil, usagef("%q is one word too many; put quotes around text that has spaces", args[most])
	case slices.Contains(args, ""):
		return nil, usagef("a word is empty")
	}
	return args, nil
}

func isFlag(word string) bool { return strings.HasPrefix(word, "-") }

type commandPayload struct {
	Text        string `json:"text"`
	UserID      string `json:"user_id"`
	TeamID      string `json:"team_id"`
	TriggerID   string `json:"trigger_id"`
	ResponseURL string `json:"response_url"`
}

const notDoneYet = "This is not done yet. If no answer follows within a minute, check whether it has taken effect."

// handleCommand answers in the ack if it can. If the work takes longer, the ack says
// so: the error that Slack would show has people type the command again.
func (d *Door) handleCommand(ctx context.Context, e *socket.Envelope) {
	var p commandPayload
	if err := json.Unmarshal(e.Payload, &p); err != nil {
		d.Logger.Warn("cannot read a command from Slack", "error", err)
		return
	}
	slow := time.AfterFunc(ackWithin-time.Since(e.Received), func() {
		_ = e.AckWith(private(notDoneYet)) // the answer follows by another way
	})
	caller := d.callerFor(e, sender{id: p.UserID, team: p.TeamID})
	reply := private(answer(ctx, caller, p.Text, cmp.Or(p.TriggerID, e.ID)))

	if !slow.Stop() || e.AckWith(reply) != nil {
		d.respond(ctx, e, p.ResponseURL, reply)
	}
}

// answer carries out what was typed, and returns the reply.
func answer(ctx context.Context, caller *control.Caller, typed, key string) string {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	r := &request{caller: caller, key: key, flags: pflag.NewFlagSet("", pflag.ContinueOnError)}
	r.flags.SetOutput(io.Discard)

	c, err := r.pick(typed)
	var reply string
	if err == nil {
		reply, err = c.run(ctx, r)
	}
	if _, isMisused := errors.AsType[usageError](err); isMisused {
		reply = fmt.Sprintf("Nothing was done: %s\n%s", punctuated(err), c.synopsis())
		err = caller.RequireRole(commandName) // control has not been asked, and a stranger must be on record
	}
	switch {
	case err == nil:
		return reply
	case isUncertain(err) && !c.changes:
		return "That failed: " + punctuated(err)
	}
	return explain(caller, err)
}

// pick returns the command with the longest name that typed begins with, and leaves the other words in r.
func (r *request) pick(typed string) (command, error) {
	all := commands()
	help := all[len(all)-1]
	words, err := splitWords(typed)
	if err != nil {
		return help, usageError{err}
	}
	if len(words) == 0 {
		return help, nil
	}
	if hint := elsewhere[verbOf(words)]; hint != "" {
		return help, usageError{errors.New(hint)}
	}
	for count := min(2, len(words)); count > 0; count-- {
		isNamed := func(c command) bool { return slices.Equal(strings.Fields(c.name), words[:count]) }
		if i := slices.IndexFunc(all, isNamed); i >= 0 {
			r.words = words[count:]
			return all[i], nil
		}
	}
	return help, usagef("there is no command %q", words[0])
}

const (
	answerHint = "approvals go by the buttons on the question's message, or else by the console or the natron command"
	failedHint = "a failed run is retried or dismissed by the buttons on its message, or else by the console or the natron command"
)

// elsewhere says how to do what natron runs does, and the slash command does not.
var elsewhere = map[string]string{
	"approve": answerHint,
	"deny":    answerHint,
	"retry":   failedHint,
	"dismiss": failedHint,
	"cancel":  "a run is cancelled in the console, or with the natron command",
}

// verbOf returns the first word, or the one that follows "runs".
func verbOf(words []string) string {
	if len(words) > 1 && words[0] == "runs" {
		return words[1]
	}
	return words[0]
}

func (c command) synopsis() string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", commandName, c.name, c.usage))
}

func help(_ context.Context, r *request) (string, error) {
	if err := r.caller.RequireRole(commandName); err != nil {
		return "", err
	}
	person := r.caller.Person()
	lines := []string{fmt.Sprintf("You are %s, with the role %s.", person.Name, person.Role)}
	for _, c := range commands() {
		lines = append(lines, c.synopsis()+" – "+c.doc)
	}
	return strings.Join(lines, "\n"), nil
}
