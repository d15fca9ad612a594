// Package e2e holds tests that start the whole program and use it through its public interfaces.
package e2e
