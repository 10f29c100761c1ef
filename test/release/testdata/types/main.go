// This program prints the facts of the public types that are aliases of internal
// ones. It is run inside the module that is surveyed.
package main

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/reactor"
)

// asPublic writes a type by the name that programs know.
var asPublic = strings.NewReplacer("event.", "bus.")

func main() {
	describe("bus.Event", reflect.TypeFor[bus.Event]())
	describe("bus.Cause", reflect.TypeFor[bus.Cause]())
	describe("bus.Source", reflect.TypeFor[bus.Source]())
	// Only a Salt job fills a step's events, so no answer in the survey has them.
	describe("reactor.Step", reflect.TypeFor[reactor.Step]())
}

func describe(name string, t reflect.Type) {
	say := func(about, format string, args ...any) {
		fmt.Printf("%s\t%s\n", about, asPublic.Replace(fmt.Sprintf(format, args...)))
	}
	say(name, "is a %s", t.Kind())
	if t.Comparable() {
		say(name, "is comparable")
	}
	for method := range t.Methods() {
		say(name+"."+method.Name, "is a method %s", method.Type)
	}
	for method := range reflect.PointerTo(t).Methods() {
		say(name+"."+method.Name, "is a method %s", method.Type)
	}
	if t.Kind() != reflect.Struct {
		return
	}
	for field := range t.Fields() {
		if field.IsExported() {
			say(name+"."+field.Name, "is a field of type %s", field.Type)
			say(name+"."+field.Name, "is %q in JSON", field.Tag.Get("json"))
		}
	}
}
