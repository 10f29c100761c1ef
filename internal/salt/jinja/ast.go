package jinja

import "github.com/natron/natron/internal/salt/py"

// An expr is one of the expression types below.
type expr any

type (
	constant struct{ value py.Value }
	name     struct{ name string }
	listExpr struct{ items []expr }
	tuple    struct{ items []expr }
	dictExpr struct{ keys, values []expr }
	getAttr  struct {
		of   expr
		name string
	}
	getItem   struct{ of, key expr }
	sliceExpr struct{ of, start, stop, step expr }
	unary     struct {
		op string
		of expr
	}
	binary struct {
		op          string
		left, right expr
	}
	// comparison is a chain such as a < b <= c.
	comparison struct {
		ops      []string
		operands []expr
	}
	conditional struct{ test, then, otherwise expr }
	call        struct {
		of   expr
		args arguments
	}
	// applied is a filter or a test.
	applied struct {
		do   filter
		name string
		of   expr
		args arguments
	}
	// captured is what a body prints: the subject of set and filter blocks.
	captured struct{ body []statement }
	// imported is a file's exported names.
	imported struct {
		file        expr
		withContext bool
	}
	macro struct {
		name     string
		params   []string
		defaults []expr // of the last params
		body     []statement
		uses     map[string]bool // which of caller, varargs and kwargs the body reads
	}
)

type arguments struct {
	pos           []expr
	names         []string
	named         []expr
	star, twoStar expr
}

// A statement is an action, which is one of the types below, and its line.
type statement struct {
	line   int
	action any
}

type (
	verbatim  struct{ text string }
	printStmt struct{ value expr }
	doStmt    struct{ value expr }
	ifStmt    struct {
		test            expr
		then, otherwise []statement
	}
	forStmt struct {
		target, over, test expr
		body, otherwise    []statement
	}
	setStmt struct {
		target, value expr
		private       bool // an import, which is not exported in turn
	}
	withStmt struct {
		targets, values []expr
		body            []statement
	}
	fromStmt struct {
		from           imported
		names, aliases []string
	}
	includeStmt struct {
		from          imported
		ignoreMissing bool
	}
	// jump is break or continue. Running a body returns the one that ended it.
	jump string
)
