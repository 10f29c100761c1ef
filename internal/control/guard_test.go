package control

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// These methods tell only of the caller, and so need no guard.
var aboutTheCaller = []string{"Name", "Named", "Person", "Via"}

// Each method is called by a stranger, on a service with no bus and no reactor.
// One that does anything before its guard panics, and one with no guard is not refused.
func TestEveryMethodRefusesAStranger(t *testing.T) {
	ctl, book := controlOfTeam(nil)
	for method, call := range reflect.ValueOf(ctl.SlackUser("USTRANGER")).Methods() {
		if slices.Contains(aboutTheCaller, method.Name) {
			continue
		}
		t.Run(method.Name, func(t *testing.T) {
			defer func() {
				if cause := recover(); cause != nil {
					t.Errorf("it acts before it calls require: %v", cause)
				}
			}()
			results := call.Call(blankArguments(t, call.Type()))
			notes := book.take()
			if strings.HasPrefix(method.Name, "May") {
				if results[0].Bool() || len(notes) > 0 {
					t.Errorf("it says %v, and records %+v", results[0], notes)
				}
				return
			}
			if strings.HasPrefix(method.Name, "WhyNot") { // May, with the reason
				if err := errorAmong(results); KindOf(err) != Forbidden || len(notes) > 0 {
					t.Errorf("it says %v, and records %+v", err, notes)
				}
				return
			}
			if err := errorAmong(results); KindOf(err) != Forbidden || len(notes) != 1 || notes[0].Allowed {
				t.Errorf("it gives the error %v, and records %+v: begin it with require", err, notes)
			}
		})
	}
}

func blankArguments(t *testing.T, signature reflect.Type) []reflect.Value {
	var args []reflect.Value
	for param := range signature.Ins() {
		arg := reflect.Zero(param)
		if param.String() == "context.Context" {
			arg = reflect.ValueOf(t.Context())
		}
		args = append(args, arg)
	}
	if signature.IsVariadic() {
		return args[:len(args)-1]
	}
	return args
}

// errorAmong returns the last result if that is an error, or else the first error that it yields.
func errorAmong(results []reflect.Value) error {
	if len(results) == 0 {
		return nil
	}
	last := results[len(results)-1]
	if last.Kind() == reflect.Func && last.Type().CanSeq2() {
		for _, second := range last.Seq2() {
			last = second
			break
		}
	}
	err, _ := reflect.TypeAssert[error](last)
	return err
}

func TestWhatIsNotListedIsRefused(t *testing.T) {
	ctl, _ := controlOfTeam(nil)
	if holderOfToken(t, ctl, "sesame").May("unheard-of") {
		t.Error("a permission that is not in the table is given")
	}
	ctl.SetPeople(teamWith(func(ada *User) { ada.Role = "root" }))
	for permission, needed := range requirements {
		if needed.role.rank() < 0 || holderOfToken(t, ctl, "ada-token").May(permission) {
			t.Errorf("%s is given to what is no role", permission)
		}
	}
}
