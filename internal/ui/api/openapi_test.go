package api

import (
	"encoding/json"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"os"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/offline/plan"
	"github.com/natron/natron/reactor"
)

type (
	document struct {
		Paths      map[string]map[string]operation
		Components struct {
			Responses map[string]response
			Schemas   map[string]shape
		}
	}
	operation struct {
		Parameters []struct {
			Name   string
			Schema shape
		}
		Responses map[string]response
	}
	response struct {
		Ref     string `yaml:"$ref"`
		Content map[string]struct{ Schema *shape }
	}
	shape struct {
		Ref            string `yaml:"$ref"`
		Type           any    // one, or a list
		Enum, Required []string
		Properties     map[string]shape
		Items          *shape
	}
)

func readDocument(t *testing.T) (d document) {
	t.Helper()
	text, err := os.ReadFile("../../../docs/openapi.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &d)
	}
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func (d document) operations() map[string]operation {
	all := map[string]operation{}
	for path, methods := range d.Paths {
		for method, op := range methods {
			all[strings.ToUpper(method)+" "+path] = op
		}
	}
	return all
}

// check compares a real request and its answer with the document. Every call in these tests goes through it.
func (d document) check(r *http.Request, got answer) error {
	mux := http.NewServeMux()
	for pattern := range d.operations() {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	_, pattern := mux.Handler(r)
	op, known := d.operations()[pattern]
	if !known {
		return nil
	}
	unlisted := r.URL.Query()
	for _, parameter := range op.Parameters {
		unlisted.Del(parameter.Name)
	}
	want, listed := op.Responses[strconv.Itoa(got.status)]
	if !listed || len(unlisted) > 0 {
		return fmt.Errorf("%s lacks the status %d, or the parameters %v", pattern, got.status, unlisted)
	}
	if want.Ref != "" {
		want = d.Components.Responses[path.Base(want.Ref)]
	}
	mediaType, _, _ := mime.ParseMediaType(got.header.Get("Content-Type"))
	content, listed := want.Content[mediaType]
	if !listed && got.body != "" {
		return fmt.Errorf("%s lacks the type %q", pattern, mediaType)
	}
	for dec := json.NewDecoder(strings.NewReader(got.body)); content.Schema != nil && dec.More(); {
		var v any
		if err := dec.Decode(&v); err != nil {
			return err
		}
		if err := d.fits(*content.Schema, v); err != nil {
			return fmt.Errorf("%s: %w", pattern, err)
		}
	}
	return nil
}

func (d document) fits(s shape, v any) error {
	if s.Ref != "" {
		s = d.Components.Schemas[path.Base(s.Ref)]
	}
	kind := "null"
	switch v := v.(type) {
	case bool:
		kind = "boolean"
	case float64:
		kind = "integer"
	case string:
		if kind = "string"; s.Enum != nil && !slices.Contains(s.Enum, v) {
			return fmt.Errorf("%q is none of %v", v, s.Enum)
		}
	case []any:
		kind = "array"
		for i := 0; s.Items != nil && i < len(v); i++ {
			if err := d.fits(*s.Items, v[i]); err != nil {
				return err
			}
		}
	case map[string]any:
		kind = "object"
		for name, property := range s.Properties {
			if value, present := v[name]; present || slices.Contains(s.Required, name) {
				if err := d.fits(property, value); err != nil || !present {
					return fmt.Errorf("%s is absent or wrong: %w", name, err)
				}
			}
		}
	}
	if s.Type != nil && !strings.Contains(fmt.Sprint(s.Type), kind) {
		return fmt.Errorf("%v is not of type %v", v, s.Type)
	}
	return nil
}

func sameSet(t *testing.T, what string, documented, actual []string) {
	t.Helper()
	slices.Sort(documented)
	if slices.Sort(actual); !slices.Equal(documented, actual) {
		t.Errorf("%s:\nopenapi.yaml has %q\nthe server has   %q", what, documented, actual)
	}
}

func TestOpenAPIHasEveryRouteAndField(t *testing.T) {
	d := readDocument(t)
	routes := slices.AppendSeq([]string{"GET /healthz", "GET /readyz", "GET /metrics"}, maps.Keys(new(Server).routes()))
	sameSet(t, "routes", slices.Collect(maps.Keys(d.operations())), routes)
	sameSet(t, "statuses", d.Components.Schemas["RunStatus"].Enum, reactor.Statuses())
	sameSet(t, "actions", d.operations()["POST /api/v1/runs/{id}/{action}"].Parameters[1].Schema.Enum, control.ActionNames())

	for name, v := range map[string]any{
		"Person": control.Person{},
		"Error":  failure{}, "Submission": Submission{}, "Accepted": accepted{}, "Event": bus.Event{}, "Cause": bus.Cause{},
		"Run": reactor.Run{}, "Step": reactor.Step{}, "Wait": waitRequest{}, "Change": ChangeOptions{},
		"BulkRequest": BulkRequest{}, "BulkChange": control.BulkChange{}, "RunChange": control.RunChange{},
		"Silence": reactor.Silence{}, "Rule": Rule{}, "Status": Status{}, "Instance": reactor.Instance{},
		"Progress": reactor.Progress{}, "Part": reactor.Part{}, "Question": reactor.Question{},
		"Approval": reactor.Approval{}, "Answer": approval.Answer{}, "HistoryEntry": reactor.HistoryEntry{}, "AuditEntry": audit.Listed{},
		"Start": Start{}, "Started": control.Started{}, "Input": control.Input{}, "Window": control.Window{}, "Flow": control.Flow{},
		"FleetMinion": control.MinionDetail{}, "Highstate": roster.Highstate{}, "Drift": roster.Drift{}, "Failure": roster.Cause{},
		"Happening": control.Entry{}, "Fleet": fleetSummary{}, "Counts": roster.Counts{}, "Day": roster.Day{}, "Unreturned": roster.Unreturned{},
		"Plan": plan.Plan{}, "PlannedRule": plan.Rule{}, "PlannedStep": plan.Step{}, "PlannedPart": plan.Part{},
	} {
		var fields []string
		for _, field := range reflect.VisibleFields(reflect.TypeOf(v)) {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
				fields = append(fields, key)
			}
		}
		sameSet(t, "fields of "+name, slices.Collect(maps.Keys(d.Components.Schemas[name].Properties)), fields)
	}
}
