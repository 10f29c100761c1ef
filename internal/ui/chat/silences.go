package chat

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

func describeSilence(s reactor.Silence) string {
	const layout = "2006-01-02 15:04 MST"
	span := "until " + s.Until.UTC().Format(layout)
	if !s.From.IsZero() {
		span = "from " + s.From.UTC().Format(layout) + " " + span
	}
	return sentence(s.ID, display.Effect(s), fmt.Sprintf("rule %s, key %s", s.Rule, s.Key), span, "by "+s.By, s.Reason)
}

func listSilences(ctx context.Context, r *request) (string, error) {
	args, err := r.parse(0, len(r.words))
	if err != nil || len(args) > 1 || len(args) == 1 && args[0] != "list" {
		return "", usagef("to change silences, write silence add or silence remove")
	}
	silences, err := r.caller.Silences(ctx)
	if err != nil {
		return "", err
	}
	if len(silences) == 0 {
		return "No silences.", nil
	}
	var lines []string
	for _, s := range silences {
		lines = append(lines, describeSilence(s))
	}
	return list(lines), nil
}

func addSilence(ctx context.Context, r *request) (string, error) {
	var s reactor.Silence
	r.flags.StringVar(&s.Rule, "rule", "", "")
	r.flags.StringVar(&s.Key, "key", "", "")
	r.flags.StringVar(&s.Minion, "minion", "", "")
	r.flags.StringVar(&s.Reason, "reason", "", "")
	r.flags.BoolVar(&s.Defer, "defer", false, "")
	span := r.flags.String("for", "1h", "")
	args, err := r.parse(0, 2)
	if err != nil {
		return "", err
	}
	if leading := slices.IndexFunc(r.words, isFlag); leading >= 0 && leading < len(args) {
		return "", usagef("%q stands after a flag; put the rule and the key first, and quotes around text that has spaces", args[leading])
	}
	for i, field := range []*string{&s.Rule, &s.Key}[:len(args)] {
		if *field != "" {
			return "", usagef("both %q and %q are given for the same thing", args[i], *field)
		}
		*field = args[i]
	}
	length, err := duration.Parse(*span)
	if err != nil {
		return "", usagef("--for: %w", err)
	}
	s.Until = time.Now().Add(length)

	added, err := r.caller.AddSilenceOnce(ctx, s, r.key)
	if err != nil {
		return "", err
	}
	lines := []string{"Added the silence " + describeSilence(added)}
	warnings, _ := r.caller.SilenceWarnings(ctx, added) // it is in force, so the command has succeeded
	if warning := warnings[added.ID]; warning != "" {
		lines = append(lines, "Warning: "+warning)
	}
	return list(lines), nil
}

func removeSilence(ctx context.Context, r *request) (string, error) {
	args, err := r.parse(1, 1)
	if err != nil {
		return "", err
	}
	if err := r.caller.RemoveSilence(ctx, args[0]); err != nil {
		return "", err
	}
	return fmt.Sprintf("Lifted the silence %s.", args[0]), nil
}
