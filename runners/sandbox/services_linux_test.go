package sandbox

import (
	"errors"
	"strings"
	"testing"
)

func TestServicesOutliveCommandsAndNothingElseDoes(t *testing.T) {
	box := attach(t, newSandbox(t, Options{}), Tree{}, "")
	counter := Service{Name: "counter", Start: `mkfifo /tmp/ask; n=0; while :; do n=$((n+1)); echo "$WORD $n" >/tmp/ask; read _ </tmp/ask; done`, Ready: "test -p /tmp/ask", Env: []string{"WORD=asked"}}
	careless := Service{Name: "careless", Start: "true & exec sleep 200", Ready: "true"} // never collects its child
	s := open(t, box.Bare().WithServices(counter, careless).Open)
	const ask = "cat /tmp/ask; echo >/tmp/ask"
	if got := sh(t, s, "setsid sleep 300 & "+ask); got != "asked 1" {
		t.Errorf("the first command got %q", got)
	}
	if got := sh(t, s, ask+"; cat /proc/[0-9]*/comm"); !strings.HasPrefix(got, "asked 2") || strings.Count(got, "sleep") != 1 {
		t.Errorf("the second command got %q", got)
	}

	broken := open(t, box.Bare().WithServices(Service{Name: "broken", Start: "echo no such option; exit 1", Ready: "false"}).Open)
	_, err := broken.Run(t.Context(), script("true"))
	if failure, ok := errors.AsType[*ServiceError](err); !ok || failure.Output != "no such option" {
		t.Errorf("a service that ends gave %v", err)
	}
}
