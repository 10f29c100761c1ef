package event

import (
	"bytes"
	"testing"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/testrig/highstate"
	"github.com/natron/natron/internal/value"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parse(text []byte) Stored { return must(Parse(7, text, func(int) error { return nil })) }

func returnEvent(mix highstate.Mix) Event {
	return must(New(SourceSalt, "salt/job/1/ret/web1", must(value.Encode(mix.Return("1", "web1", 1)))))
}

func TestReturnIsStoredSmallAndWhole(t *testing.T) {
	e := returnEvent(highstate.Mix{States: 600, Changed: 1})
	text := must(Encode(&e, 2, MaxSize))
	if len(text) > len(e.Data)/5 {
		t.Errorf("%d bytes are stored as %d", len(e.Data), len(text))
	}
	stored := parse(text)
	if !bytes.Equal(must(stored.Open()).Data, e.Data) || stored.Size() != len(e.Data) {
		t.Error("the data has changed")
	}
	if ids := must(must(stored.Judged()).IDs()); len(ids.Changed) != 600 {
		t.Errorf("%d states changed", len(ids.Changed))
	}
}

func TestEnvelopeAndJudgementDoNotReadTheData(t *testing.T) {
	e := returnEvent(highstate.Mix{States: 600, Failed: 0.1})
	text := must(Encode(&e, 2, MaxSize))
	text[len(text)-100] ^= 1
	stored := parse(text)
	if stored.Envelope.Minion != "web1" || must(stored.Judged()).Status != verdict.Failed {
		t.Errorf("got %+v", stored.Envelope)
	}
	if _, err := stored.Open(); err == nil {
		t.Error("damaged data was read")
	}
}

func TestReturnOfFormat1IsJudgedWhenRead(t *testing.T) {
	stored := parse([]byte(`{"v":1,"id":"a","tag":"salt/job/1/ret/web1","source":"salt"}` + "\n" + `{"id":"web1","retcode":1,"return":"no"}`))
	if judged := must(stored.Judged()); judged.Status != verdict.Failed || judged.Why() != "no" {
		t.Errorf("got %+v", judged)
	}
}

func TestJudgementGivesWayToTheLimit(t *testing.T) {
	e := returnEvent(highstate.Mix{States: 2, Failed: 1})
	limit := must(PlainSize(e, 2))
	text := must(Encode(&e, 2, limit))
	if len(text) > limit || must(parse(text).Judged()).Status != verdict.Failed {
		t.Errorf("%d bytes, for a limit of %d", len(text), limit)
	}
}

func TestJudgementIsNotTakenForOtherData(t *testing.T) {
	e := returnEvent(highstate.Mix{States: 2})
	must(Encode(&e, 2, MaxSize))
	e.Data = []byte(`{"retcode":1}`)
	if status := must(AsStored(e).Judged()).Status; status != verdict.Failed {
		t.Errorf("got %s", status)
	}
}
