package recipe

import (
	"context"
	"errors"
	"slices"
	"testing"

	"poing/config"
)

func TestWorkStartsAtTheFirstPass(t *testing.T) {
	s := newServer(t)
	s.Checkout = s.checkout(shop + "    def test_wait(self):\n        import time; time.sleep(600)\n")
	outage := errors.New("the model is away")
	if _, err := Use(t.Context(), s.Options, func(context.Context, *Environment, Baseline) error { return outage }); !errors.Is(err, outage) {
		t.Errorf("it ended with %v", err)
	}
}

func TestWorkStartsAnewUnderABetterRecipe(t *testing.T) {
	s := newServer(t)
	s.Checkout = s.checkout(shop + "    def test_wait(self):\n        import time; time.sleep(1); os.environ['MODE']\n" +
		"-- test_more.py --\nimport os\nif 'MODE' not in os.environ: import a_package_that_is_missing\n")
	s.Adviser, s.Config = &script{recipes: []Recipe{{Env: map[string]string{"MODE": "test"}}}}, config.Default()
	var modes []string
	_, err := Use(t.Context(), s.Options, func(ctx context.Context, env *Environment, baseline Baseline) error {
		modes = append(modes, env.Config.Env["MODE"])
		results, err := baseline(ctx)
		if passed, _ := count(results); err == nil && passed != 2 {
			t.Errorf("%d passed in the baseline", passed)
		}
		return err
	})
	if err != nil || !slices.Equal(modes, []string{"", "test"}) {
		t.Errorf("it worked with the modes %q, and ended with %v", modes, err)
	}
}
