package setup

import (
	"strings"
	"testing"

	"poing/internal/redact"
	"poing/runners/recipe"
)

func TestNoPartOfASecretIsLeftAtACut(t *testing.T) {
	secret := strings.Repeat("horse ", maxFileShown) + "staple"
	a := Adviser{Redact: redact.New(secret).String}
	q := recipe.Question{Files: []recipe.File{{Path: "Makefile", Content: secret}}, Tried: []recipe.Attempt{{Settings: secret, Cause: secret, Output: secret}}}
	if got := a.prompt(q, maxQuestion); strings.Contains(got, "horse") || strings.Count(got, redact.Marker) != 4 {
		t.Errorf("got %.200s", got)
	}
}
