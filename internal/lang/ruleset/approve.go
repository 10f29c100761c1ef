package ruleset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

func approveKind() sinks.Kind {
	return sinks.Kind{
		Name: KindApprove,
		Doc:  "Waits until someone approves or denies the run.",
		Keys: []sinks.Key{
			{Name: "text", Doc: "The question.", Type: sinks.String},
			{Name: "by", Doc: "The users and groups who may answer. Whoever started the run then may not.", Type: sinks.String | sinks.List},
			{Name: "count", Doc: "How many different people must approve. Default 1.", Type: sinks.Int},
			{Name: "except", Doc: "The users, groups and e-mail addresses that may not answer.", Type: sinks.String | sinks.List, FromEvent: true},
			{Name: "slack", Doc: "Ask in Slack too: true, or a channel.", Type: sinks.Bool | sinks.String},
		},
		Result:  []string{"by", "answers"},
		Shown:   true,
		Prepare: prepareApprove,
		Check:   checkApprove,
	}
}

var nameKeys = []string{"by", "except"}

// prepareApprove fails where going on would let more people answer than the author meant.
func prepareApprove(args sinks.Args) (sinks.Args, error) {
	for _, key := range nameKeys {
		if slices.Contains(oneOrMany(args[key]), nil) {
			return nil, fmt.Errorf("%s: a name is nil", key)
		}
	}
	if text, isGiven := args["text"].(sinks.Text); isGiven {
		args["text"] = text.Escape(mask.Text) // the author's own words stay whole
	}
	return args, checkApprove(flatten(args))
}

// checkApprove passes over what is filled in, which is nil when the rule loads.
func checkApprove(args sinks.Args) error {
	for _, key := range nameKeys {
		if err := checkNames(oneOrMany(args[key])); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	if by, isList := args["by"].([]any); isList && len(by) == 0 {
		return errors.New("by: the list is empty, so nobody could answer")
	}
	if count, isKnown := args["count"].(int); isKnown && (count < 1 || count > approval.MaxCount) {
		return fmt.Errorf("count: want a number from 1 to %d, not %d", approval.MaxCount, count)
	}
	if args["slack"] == "" {
		return errors.New("slack: the channel is empty")
	}
	return nil
}

func checkNames(names []any) error {
	if len(names) > approval.MaxNames {
		return fmt.Errorf("there are %d names, past the limit of %d", len(names), approval.MaxNames)
	}
	for _, item := range names {
		switch item.(type) {
		case nil:
			continue
		case []any, map[string]any, bool:
			return fmt.Errorf("want a name, not %s", expression.Describe(item))
		}
		switch name := strings.TrimSpace(expression.AsText(item)); {
		case name == "":
			return errors.New("a name is empty")
		case len(name) > audit.MaxName:
			return fmt.Errorf("a name is longer than the limit of %d bytes", audit.MaxName)
		case strings.Contains(name, mask.Hidden):
			return errors.New("a name comes from a field that is masked as a credential, and so would fit nobody")
		}
	}
	return nil
}

func oneOrMany(v any) []any {
	if list, isList := v.([]any); isList || v == nil {
		return list
	}
	return []any{v}
}

// TermsIn returns the terms in the keys of an approve step, less what has yet to be filled in.
func TermsIn(args sinks.Args) approval.Terms {
	return approval.Terms{By: namesIn(args["by"]), Count: max(args.Int("count"), 1), Except: namesIn(args["except"])}
}

func namesIn(v any) []string {
	var names []string
	for _, item := range oneOrMany(v) {
		if item != nil {
			names = append(names, strings.TrimSpace(expression.AsText(item)))
		}
	}
	return names
}

// lintApprove warns of a question that cannot be answered, or not where it is meant to be.
func (l *loader) lintApprove(s *Step, body yamlfile.Node, f yamlfile.Fields) {
	if slack, isKnown := l.kinds["slack"]; isKnown && asksInSlack(s) {
		l.lintSlackQuestion(s, slack, f["slack"])
	}
	written, _ := literal(s.args).(map[string]any)
	terms := TermsIn(written)
	hasFilledBy := f["by"].Present() && (written["by"] == nil || slices.Contains(oneOrMany(written["by"]), nil))
	if hasFilledBy {
		terms.By = nil
	}
	if len(terms.By) > 0 && !slices.ContainsFunc(terms.By, func(name string) bool { return !terms.Excepts(name) }) {
		f["except"].Errorf("except leaves out everyone whom by names")
		return
	}
	if terms.NeedsPerson() || f["by"].Present() || f["except"].Present() {
		l.questions = append(l.questions, writtenQuestion{at: body.Pos(), terms: terms})
	}
}

// A writtenQuestion is an approve step that only named people can answer, as far as it is known at load.
type writtenQuestion struct {
	at    diagnostic.Pos
	terms approval.Terms
}

// CheckApprovers warns of each approve step that these people could never approve, and
// of names under except that none of them has.
func (s *Set) CheckApprovers(people approval.People) diagnostic.List {
	if people.HasOthers {
		return nil
	}
	var warnings diagnostic.List
	for _, q := range s.questions {
		if problem := whyUnanswerable(q.terms, people.Users); problem != "" {
			warnings.BlameConfig(diagnostic.Warnf(q.at, "%s", problem))
		}
		for _, name := range q.terms.Except {
			isMeant := func(known string) bool { return strings.EqualFold(known, name) }
			if len(people.Users) > 0 && !slices.ContainsFunc(people.Names, isMeant) {
				const format = "except names %q, which is no user, group or address, and so keeps nobody out: %s"
				warnings.BlameConfig(diagnostic.Warnf(q.at, format, name, suggest.Instead(name, people.Names)))
			}
		}
	}
	return warnings
}

// lintSlackQuestion judges a question as it would a slack step with buttons.
func (l *loader) lintSlackQuestion(s *Step, slack sinks.Kind, at yamlfile.Node) {
	obstacle := slack.Unavailable
	if inDefaultChannel := literal(s.args["slack"]) == true; inDefaultChannel && slack.Check != nil {
		if err := slack.Check(sinks.Args{"text": nil}); err != nil {
			obstacle = err.Error()
		}
	}
	if obstacle != "" {
		l.problems.BlameConfig(diagnostic.Warnf(at.Pos(), "this will not be asked in Slack: %s", obstacle))
		return
	}
	l.warnOfKeys(slack, yamlfile.Fields{"buttons": at})
}

func asksInSlack(s *Step) bool {
	arg, isGiven := s.args["slack"]
	return isGiven && literal(arg) != false
}

func whyUnanswerable(terms approval.Terms, users []audit.Actor) string {
	if len(users) == 0 {
		return "nobody can answer this: by, except and count take named people, so add an operator under admin.users, or admin.oidc"
	}
	var known []string
	admitted := 0
	for _, user := range users {
		known = append(known, user.Name)
		known = append(known, user.Groups...)
		if terms.Admits(user) == nil {
			admitted++
		}
	}
	for _, name := range terms.By {
		if !slices.Contains(known, name) {
			slices.Sort(known)
			return fmt.Sprintf("by names %q, which is no operator, admin or group of theirs: %s", name, suggest.Instead(name, slices.Compact(known)))
		}
	}
	if admitted < terms.Count {
		return fmt.Sprintf("this can never be approved: count is %d, and only %d of admin.users may answer", terms.Count, admitted)
	}
	return ""
}

// MaskKeys returns the filled-in keys of a step as people may see them. Those of an approve
// step were masked as they were filled in, and more guessing would hide what is asked.
func MaskKeys(kind string, keys any, copies mask.Copies) any {
	if kind == KindApprove {
		return value.Rewrite(keys, value.OnStrings(copies.Text))
	}
	return copies.Mask(keys)
}
