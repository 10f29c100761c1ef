// Package access has no code, only tests of who can get in and what they may do,
// through each door of the real binary.
package access
