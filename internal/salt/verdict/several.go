package verdict

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// hasSeveralFunctions reports whether data is from a job such as `salt '*' a.b,c.d`.
// Its success, retcode and return are each a map by function or, from a minion with
// multifunc_ordered, a list. Only success is sure to name every function, and
// without it, fun does.
func hasSeveralFunctions(data map[string]any) bool {
	switch data["success"].(type) {
	case map[string]any, []any:
		return true
	}
	names, _ := data["fun"].([]any)
	return len(names) > 0
}

// functionsOf takes a job of several functions apart, as if each had been a job.
func functionsOf(data map[string]any) []map[string]any {
	var functions []map[string]any
	if byName, isMap := data["success"].(map[string]any); isMap {
		returns, _ := data["return"].(map[string]any)
		retcodes, _ := data["retcode"].(map[string]any)
		for _, fun := range slices.Sorted(maps.Keys(byName)) {
			functions = append(functions, map[string]any{
				"fun":     fun,
				"success": byName[fun],
				"return":  returns[fun],
				"retcode": retcodes[fun],
			})
		}
		return functions
	}
	inOrder, isList := data["success"].([]any)
	if !isList {
		return functionsByName(data)
	}
	for i, success := range inOrder {
		fun := itemAt(data["fun"], i)
		if fun == nil { // the job cache does not keep the names
			fun = fmt.Sprintf("function %d", i+1)
		}
		functions = append(functions, map[string]any{
			"fun":     fun,
			"success": success,
			"return":  itemAt(data["return"], i),
			"retcode": itemAt(data["retcode"], i),
		})
	}
	return functions
}

// functionsByName is functionsOf for a job whose success does not list them.
func functionsByName(data map[string]any) []map[string]any {
	var functions []map[string]any
	names, _ := data["fun"].([]any)
	for i, fun := range names {
		name, _ := fun.(string)
		function := map[string]any{"fun": fun}
		for _, field := range []string{"success", "return", "retcode"} {
			switch whole := data[field].(type) {
			case map[string]any:
				function[field] = whole[name]
			case []any:
				function[field] = itemAt(whole, i)
			default:
				function[field] = whole
			}
		}
		functions = append(functions, function)
	}
	return functions
}

func itemAt(list any, i int) any {
	items, _ := list.([]any)
	if i >= len(items) {
		return nil
	}
	return items[i]
}

// judgeFunctions gives a job the status of its worst function, and the states of all.
func judgeFunctions(data map[string]any) (Verdict, Explanation) {
	whole := Verdict{Status: OK, Retcode: retcode(data["retcode"]), Return: data["return"]}
	whole.JID, _ = data["jid"].(string)
	functions := functionsOf(data)
	var causes []string
	var states []state
	for _, function := range functions {
		v, explanation := judgeDecoded(function)
		whole.Status = worse(whole.Status, v.Status)
		whole.Changed = append(whole.Changed, v.Changed...)
		whole.Failed = append(whole.Failed, v.Failed...)
		whole.Duration += v.Duration
		if v.Status == Changed {
			states = append(states, statesOf(v.Return)...)
		}
		if !v.Status.Good() {
			causes = append(causes, short(function["fun"], 80)+": "+explanation.why(0))
		}
	}
	whole.Changed = unique(whole.Changed)
	whole.Failed = unique(whole.Failed)
	whole.Duration = math.Round(whole.Duration*1000) / 1000

	if whole.Status.Good() {
		return whole, whole.explainStates(states)
	}
	return whole, Explanation{
		Head:   fmt.Sprintf("%d of %s", len(causes), count(len(functions), "function")),
		Causes: causes[:min(len(causes), maxCauses)],
	}
}

func worse(a, b Status) Status {
	if slices.Index(Statuses, b) < slices.Index(Statuses, a) {
		return b
	}
	return a
}
