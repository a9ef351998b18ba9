// Package core is the vocabulary that every other package shares. It does no I/O.
package core
