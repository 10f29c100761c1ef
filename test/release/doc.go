// Package release holds Natron to what each release offered.
//
// Each survey looks at one side of the product as a user would, and writes down
// what it sees as facts, one to a line. testdata/COMMIT has the facts of a
// release, and all of them must still be seen. New facts do no harm.
//
// To record a release:
//
//	go test ./test/release -run TestRecord -record COMMIT
package release
