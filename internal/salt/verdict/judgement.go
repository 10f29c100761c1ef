package verdict

import (
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/natron/natron/internal/value"
)

// maxDetail is about how many bytes a list of minions has for each.
const maxDetail = 160

// A Judgement is what steps, summaries and pages need to know of a return, and is
// small however large that is. It is stored with the return's event.
type Judgement struct {
	Status   Status  `json:"status"`
	JID      string  `json:"jid,omitempty"`
	Retcode  int     `json:"retcode,omitempty"`
	Duration float64 `json:"duration,omitempty"`
	Explanation
	// ChangedNames names the first states that changed, masked, and counts the rest.
	ChangedNames string `json:"changed_names,omitempty"`
	ChangedCount int    `json:"changed_count,omitempty"`
	FailedCount  int    `json:"failed_count,omitempty"`
	Trimmed      bool   `json:"trimmed,omitempty"`

	// Minion is whose return the data says that it is. SentByMinion says that the master
	// has marked the event as one that a minion sent, so it is no return at all.
	Minion       string `json:"minion,omitempty"`
	SentByMinion bool   `json:"sent_by_minion,omitempty"`
	// HasReturn says that the return is not null, and HasMembers that it is a mapping that is not empty.
	HasReturn  bool `json:"has_return,omitempty"`
	HasMembers bool `json:"has_members,omitempty"`
	// Search is set if the return is the answer to one.
	Search *Search `json:"search,omitempty"`
	// Fun is the job's function, unless it has several.
	Fun string `json:"fun,omitempty"`
	// Highstate is set if the job was one.
	Highstate *Highstate `json:"highstate,omitempty"`
}

// StateIDs are the lists of a verdict. They grow with the return, so they are stored apart from its Judgement.
type StateIDs struct {
	Changed []string `json:"changed,omitempty"`
	Failed  []string `json:"failed,omitempty"`
}

// Size returns about how many bytes the lists take as JSON.
func (ids StateIDs) Size() int {
	size := 0
	for _, id := range slices.Concat(ids.Changed, ids.Failed) {
		size += len(id) + len(`"",`)
	}
	return size
}

// List returns the list that a verdict has under name, changed or failed, as rules see it.
func (ids StateIDs) List(name string) []any {
	if name == "failed" {
		return toList(ids.Failed)
	}
	return toList(ids.Changed)
}

// A Report is what a step is handed in place of a return.
type Report struct {
	Judgement
	// IDs is nil if the lists are too long to be handed over.
	IDs *StateIDs `json:"ids,omitempty"`
}

// Judge is FromReturn for JSON text. It does not decode the states of a state run.
func Judge(text []byte) (Judgement, StateIDs) {
	data := map[string]any{}
	var returned []byte
	for key, field := range value.Members(text) {
		switch string(key) {
		case "return":
			returned = field
		case "retcode", "jid", "fun", "fun_args", "success", "id", "cmd":
			data[string(key)] = value.Part(field)
		}
	}
	v, judgement := judgeText(data, returned)
	judgement.Minion, _ = data["id"].(string)
	fun, _ := data["fun"].(string)
	judgement.Fun = value.Shorten(fun, maxStateID)
	if math.IsInf(judgement.Duration, 0) || math.IsNaN(judgement.Duration) {
		judgement.Duration = 0 // JSON could not hold it
	}
	judgement.SentByMinion = SentByMinion(data["cmd"])
	judgement.HasMembers = value.HasMembers(returned)
	judgement.Search = searchIn(data["return"])
	return judgement, StateIDs{Changed: v.Changed, Failed: v.Failed}
}

// judgeText is judgeDecoded for data whose return is still text.
func judgeText(data map[string]any, returned []byte) (Verdict, Judgement) {
	if hasSeveralFunctions(data) {
		data["return"] = value.Part(returned)
		v, explanation := judgeFunctions(data)
		v.Trimmed = isTrimmed(returned)
		judgement := v.judgement(explanation)
		judgement.Highstate = highstateAmong(data, v.Trimmed)
		return v, judgement
	}
	var states []state
	data["return"], states = scanReturn(data["fun"], returned)
	v := fromStates(data, states)
	if !v.Status.Good() && len(v.Failed) == 0 {
		v.Return = value.Part(returned) // no state explains it, so the whole must
	}
	v.Trimmed = isTrimmed(returned)
	judgement := v.judgement(v.explainStates(states))
	judgement.Highstate = highstateIn(data, v, states)
	return v, judgement
}

// scanReturn returns the states in a return, and as much else of it as decides a status.
func scanReturn(fun any, text []byte) (ret any, states []state) {
	if !value.HasMembers(text) {
		return value.Part(text), nil
	}
	fields := map[string]any{}
	for key, entry := range value.Members(text) {
		switch string(key) {
		case "outputter": // an orchestration, whose states lie deeper
			ret = value.Part(text)
			return ret, statesOf(ret)
		case "retcode", "result", "success", "comment", "queued", "__no_return__":
			fields[string(key)] = value.Part(entry)
		case SearchKey:
			fields[SearchKey] = json.RawMessage(entry)
		}
		if s, isState := scanState(key, entry); isState {
			states = append(states, s)
		}
	}
	return fields, statesAmong(states, fun)
}

func (v Verdict) judgement(explanation Explanation) Judgement {
	return Judgement{
		Status:       v.Status,
		JID:          v.JID,
		Retcode:      v.Retcode,
		Duration:     v.Duration,
		Explanation:  explanation,
		ChangedNames: Names(v.Changed, maxDetail),
		ChangedCount: len(v.Changed),
		FailedCount:  len(v.Failed),
		Trimmed:      v.Trimmed,
		HasReturn:    v.Return != nil,
	}
}

// Why says in one masked line what is wrong, or "" if the status is good.
func (j Judgement) Why() string {
	if j.Status.Good() {
		return ""
	}
	return j.why(j.FailedCount)
}

// Verdict returns the verdict, without its return.
func (j Judgement) Verdict(ids StateIDs) Verdict {
	return Verdict{
		Status:   j.Status,
		JID:      j.JID,
		Retcode:  j.Retcode,
		Duration: j.Duration,
		Changed:  ids.Changed,
		Failed:   ids.Failed,
		Trimmed:  j.Trimmed,
	}
}

// A JudgedReturn is a return that has not been read, and whose Judgement can be had without reading it.
type JudgedReturn interface {
	value.Lazy
	// Judgement fails with ErrNoJudgement if the return is not stored any more.
	Judgement() (Judgement, error)
}

// filteredAs hides in the judgement's text what is hidden in its return.
func (j Judgement) filteredAs(returned value.Lazy) Judgement {
	j.Head = value.FilterText(returned, j.Head)
	j.ChangedNames = value.FilterText(returned, j.ChangedNames)
	j.Causes = slices.Clone(j.Causes)
	for i, cause := range j.Causes {
		j.Causes[i] = value.FilterText(returned, cause)
	}
	return j
}

// OfValue returns the judgement behind a verdict as rules see it. It reads the
// return only if that has not been judged.
func OfValue(fields map[string]any) (Judgement, error) {
	if lazy, isLazy := fields["return"].(value.Lazy); isLazy {
		if judged, isJudged := value.Unfiltered(lazy).(JudgedReturn); isJudged {
			judgement, err := judged.Judgement()
			if !errors.Is(err, ErrNoJudgement) {
				return judgement.filteredAs(lazy), err
			}
		}
	}
	loaded, err := value.LoadAll(fields)
	if err != nil {
		return Judgement{}, err
	}
	fields, _ = loaded.(map[string]any)
	v := Verdict{
		Status:  statusOf(fields),
		Retcode: retcode(fields["retcode"]),
		Changed: messagesOf(fields["changed"]),
		Failed:  messagesOf(fields["failed"]),
		Return:  fields["return"],
		Trimmed: fields["trimmed"] == true,
	}
	v.JID, _ = fields["jid"].(string)
	v.Duration, _ = fields["duration"].(float64)
	if reason, hasReason := fields[ReasonField].(string); hasReason {
		return v.judgement(Explanation{Head: reason}), nil
	}
	return v.judgement(v.explain()), nil
}

// ErrNoJudgement reports a return that retention has removed.
var ErrNoJudgement = errors.New("the return is not stored")
