package main

import "testing"

func TestTheCorpusIsInTheCheckout(t *testing.T) {
	if _, err := readCorpus("../.."); err != nil {
		t.Fatal(err)
	}
}
