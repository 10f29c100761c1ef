// Package durability holds the tests of Natron's guarantees. They run the real
// binary, and kill, pause and starve it.
//
// They are short by default. At full length they take about an hour:
//
//	NATRON_TEST_LONG=1 go test -v -timeout 2h ./test/durability
package durability
