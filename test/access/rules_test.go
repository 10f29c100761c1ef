package access

// This file says who may use each route. It is written out, and not read from
// package control, so that a slip in the table there shows.

// A level is the least that a request needs.
type level int

const (
	nobody level = iota
	viewer
	operator
	admin
)

func (l level) String() string { return [...]string{"nobody", "viewer", "operator", "admin"}[l] }

// A rule is one way to use a route. In its request, each of these stands for
// something that is made anew: FAILED, ASKING and RESERVED for the id of a run that
// has failed, that waits for an approval, and that was started by hand under a
// run_by which leaves the operator out; SILENCE for the id of a silence, and
// MINION for that of a minion.
type rule struct {
	needs   level
	request string
}

var apiRules = []rule{
	{viewer, "GET /api/v1/whoami"},
	{viewer, "GET /api/v1/status"},
	{admin, "GET /api/v1/backup"},

	{viewer, "GET /api/v1/events"},
	{admin, "GET /api/v1/events?unmasked=true"},
	{admin, `POST /api/v1/events {"tag": "app/other"}`},

	{viewer, "GET /api/v1/runs"},
	{viewer, "GET /api/v1/runs/FAILED"},
	{viewer, `POST /api/v1/runs/wait {"events": []}`},
	{operator, "POST /api/v1/runs/FAILED/retry"},
	{admin, `POST /api/v1/runs/FAILED/retry {"now": true}`},
	{admin, "POST /api/v1/runs/RESERVED/retry"},
	{operator, "POST /api/v1/runs/FAILED/dismiss"},
	{operator, "POST /api/v1/runs/ASKING/cancel"},
	{operator, "POST /api/v1/runs/ASKING/approve"},
	{operator, "POST /api/v1/runs/ASKING/deny"},
	{operator, `POST /api/v1/runs/retry {"ids": ["FAILED"]}`},
	{admin, `POST /api/v1/runs/retry {"ids": ["FAILED"], "now": true}`},
	{operator, `POST /api/v1/runs/dismiss {"ids": ["FAILED"], "dry_run": true}`},
	{operator, `POST /api/v1/runs/dismiss {"filter": {"rule": "fails"}, "dry_run": true}`},
	{operator, `POST /api/v1/runs/dismiss {"filter": {"rule": "fails"}}`},
	{operator, `POST /api/v1/runs/cancel {"ids": ["ASKING"]}`},

	{viewer, "GET /api/v1/minions"},
	{viewer, "GET /api/v1/minions/MINION"},
	{viewer, "GET /api/v1/minions/web1/history"},
	{viewer, "GET /api/v1/fleet"},
	{viewer, "GET /api/v1/fleet/causes"},

	{viewer, "GET /api/v1/silences"},
	{viewer, "GET /api/v1/audit"},
	{operator, `POST /api/v1/silences {"rule": "other", "until": "2100-01-01T00:00:00Z"}`},
	{operator, "DELETE /api/v1/silences/SILENCE"},

	{viewer, "GET /api/v1/rules"},
	{viewer, "GET /api/v1/flows"},
	{operator, "POST /api/v1/rules/shared/run"},
	{admin, `POST /api/v1/rules/shared/run {"now": true}`},
	{admin, "POST /api/v1/rules/reserved/run"},
	{admin, "POST /api/v1/rules/fails/run"},
	{operator, "POST /api/v1/rules/shared/plan"},
	{admin, "POST /api/v1/rules/reserved/plan"},
}

var consoleRules = []rule{
	{nobody, "GET /static/console.css"},
	{nobody, "GET /login"},
	{nobody, "POST /login token=the-token-that-is-for-viewer"},
	{nobody, "GET /login/oidc"},
	{nobody, "GET /login/callback"},
	{viewer, "POST /logout"},
	{viewer, "GET /"},
	{viewer, "GET /frame"},
	{viewer, "GET /no-such-page"},

	{viewer, "GET /events"},
	{viewer, "GET /events/live"},
	{viewer, "GET /events/1"},
	{viewer, "GET /events/1/data"},
	{viewer, "GET /try"},
	{viewer, `POST /try text={"tag":"app/fail"}`},

	{viewer, "GET /runs"},
	{viewer, "GET /runs/FAILED"},
	{operator, "POST /runs/FAILED/retry"},
	{admin, "POST /runs/FAILED/retry now=1"},
	{admin, "POST /runs/RESERVED/retry"},
	{operator, "POST /runs/FAILED/dismiss"},
	{operator, "POST /runs/ASKING/cancel"},
	{operator, "POST /runs/ASKING/approve"},
	{operator, "POST /runs/ASKING/deny"},

	{operator, "POST /bulk/retry/preview run=FAILED"},
	{operator, "POST /bulk/dismiss/preview all=on&rule=fails"},
	{operator, "POST /bulk/cancel/preview run=ASKING"},
	{operator, "POST /bulk/retry run=FAILED"},
	{operator, "POST /bulk/dismiss run=FAILED"},
	{operator, "POST /bulk/cancel run=ASKING"},
	{viewer, "GET /bulk/no-such-report"},

	{viewer, "GET /fleet"},
	{viewer, "GET /minion?id=MINION"},

	{viewer, "GET /silences"},
	{viewer, "GET /audit"},
	{operator, "POST /silences rule=other&for=1h"},
	{operator, "POST /silences/SILENCE/remove"},

	{viewer, "GET /rules"},
	{operator, "GET /rules/shared/run"},
	{admin, "GET /rules/reserved/run"},
	{operator, "POST /rules/shared/run"},
	{admin, "POST /rules/shared/run now=1"},
	{admin, "POST /rules/reserved/run start=1"},
}

// In these, QUESTION, OFFER and OFF_LIMITS each stand for the channel of a message with
// the buttons of a run, which is like ASKING, FAILED and RESERVED.
var slackRules = []rule{
	{operator, "button approve QUESTION"},
	{operator, "button deny QUESTION"},
	{operator, "button retry OFFER"},
	{admin, "button retry OFF_LIMITS"},
	{operator, "button dismiss OFFER"},

	{viewer, "command help"},
	{viewer, "command runs"},
	{viewer, "command runs show FAILED"},
	{viewer, "command minion MINION"},
	{operator, "command run shared"},
	{admin, "command run shared --now"},
	{admin, "command run reserved"},
	{viewer, "command silence"},
	{operator, "command silence add other"},
	{operator, "command silence remove SILENCE"},
}

// notFound has the requests that lead to no page here, even for those who may make them.
var notFound = []string{"GET /no-such-page", "GET /bulk/no-such-report", "GET /login/oidc", "GET /login/callback"}
