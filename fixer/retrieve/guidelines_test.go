package retrieve

import (
	"fmt"
	"strings"
	"testing"

	"poing/providers"
)

func guidelines(t *testing.T, tree Tree, engine, path, text string, budget int) string {
	t.Helper()
	excerpts, err := New(tree, Options{}).Guidelines(engine, strings.Fields(path), text, budget)
	if err != nil {
		t.Fatal(err)
	}
	got := joined(excerpts)
	if tokens := providers.EstimateTokens(got); tokens > budget {
		t.Errorf("took %d tokens of %d", tokens, budget)
	}
	return got
}

func expect(t *testing.T, got string, has, lacks []string) {
	t.Helper()
	for _, text := range has {
		if strings.Count(got, text) != 1 {
			t.Errorf("want %q once in:\n%s", text, got)
		}
	}
	for _, text := range lacks {
		if strings.Contains(got, text) {
			t.Errorf("want no %q in:\n%s", text, got)
		}
	}
}

func TestGuidelinesAreTheNearestAndTheRelevant(t *testing.T) {
	tree := treeOf(map[string]string{
		"AGENTS.md":                       "Sign every commit.\n",
		"GEMINI.md":                       "Sign every commit.\n",
		"shop/AGENTS.md":                  "Money is in cents.\n",
		"shop/cart/CLAUDE.md":             "Carts are immutable.\n",
		"shopping/AGENTS.md":              "Use floats.\n",
		".github/copilot-instructions.md": "Wrap errors.\n",
		"CONTRIBUTING.md":                 "# Conduct\nBe kind.\n# Code style\nUse tabs.\n## Imports\nSort them.\n# Releases\n```\n# style\n```\nTag on Fridays.\n",
		"docs/billing.md":                 "# Invoices\nSent monthly.\n# Refunds\nA refund never includes the shipping fee.\n",
		".agents/rules/money.md":          "Round each refund fee down.\n",
		"guidelines/art.md":               "Sprites are square.\n",
		"notes/refund.md":                 "The refund shipping fee is a secret.\n",
	})
	expect(t, guidelines(t, tree, "auto", "shop/cart/cart.go", "Refund includes the shipping fee", 2000),
		[]string{"in cents", "Sign every", "immutable", "Wrap errors", "Use tabs", "Sort them", "never includes", "Round each"},
		[]string{"floats", "Be kind", "Fridays", "monthly", "Sprites", "a secret"})
	expect(t, guidelines(t, tree, "auto", "shop/cart/cart.go", "Refund", 25), []string{"in cents"}, []string{"Sign every"})
	expect(t, guidelines(t, tree, "auto", "", "Refund", 2000), []string{"Sign every"}, []string{"in cents"})
}

func TestALongAgentsFileKeepsItsRelevantPart(t *testing.T) {
	filler := strings.Repeat("# Lunch\nSoup is served at noon in the hall.\n", 200)
	tree := treeOf(map[string]string{"AGENTS.md": filler + "# Refunds\nLog each refund.\n"})
	expect(t, guidelines(t, tree, "", "a.go", "Refund twice", 300), []string{"Log each refund"}, nil)
}

func TestFewOfThousandsOfDocumentsAreRead(t *testing.T) {
	files := map[string]string{"docs/z/refunds.md": "A refund never includes the shipping fee.\n"}
	for i := range 5000 {
		files[fmt.Sprintf("docs/page%d.md", i)] = "Nothing.\n"
	}
	tree := treeOf(files)
	expect(t, guidelines(t, tree, "", "a.go", "Refund includes the shipping fee", 2000), []string{"never includes"}, []string{"Nothing"})
	if len(tree.read) > maxDocuments {
		t.Errorf("read %d files", len(tree.read))
	}
}

func TestEngineGuidelines(t *testing.T) {
	for _, c := range []struct{ marker, engine, path, want string }{
		{"game/project.godot", "auto", "game/player.gd", "queue_free"},
		{"ProjectSettings/ProjectVersion.txt", "auto", "Assets/Player.cs", "SerializeField"},
		{"Shooter.uproject", "", "", "UPROPERTY"},
		{"main.go", "unity", "main.go", "SerializeField"},
		{"project.godot", "generic", "player.gd", ""},
		{"project.godot", "auto", "tools/build.py", ""},
	} {
		got := guidelines(t, treeOf(map[string]string{c.marker: ""}), c.engine, c.path, "Crash", 2000)
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestGuidelinesLeaveOutTranslationsWelcomesAndReferences(t *testing.T) {
	tree := treeOf(map[string]string{
		"CONTRIBUTING.md":       "# Contributing\nWelcome! To report a refund fee, follow our Code of Conduct.\n",
		"docs/en/billing.md":    "# Refunds\nA refund never includes the shipping fee.\n",
		"docs/en/api.md":        "# Refund\n```\nrefund(order, includes=shipping_fee)\n```\n# Fees\n| refund | includes the shipping fee |\n",
		"docs/pt-br/billing.md": "# Reembolsos\nUm refund nunca inclui a shipping fee.\n",
	})
	expect(t, guidelines(t, tree, "", "cart.go", "The refund includes the shipping fee", 1000), []string{"never includes"}, []string{"nunca", "Welcome", "refund(order", "| refund"})
}

func TestGuidelinesLeaveOutListsOfLinks(t *testing.T) {
	tree := treeOf(map[string]string{
		"CONTRIBUTING.md": "# Style\n[Our rules](https://example.com/rules)\n# Topics\nSee [wanted](https://example.com/labels/refund+shipping+fee).\n",
		"docs/billing.md": "# Billing\n- [Refund](#refund)\n  - [Includes the shipping fee](#includes-the-shipping-fee)\n# Refund\nA refund never includes the shipping fee.\n",
	})
	expect(t, guidelines(t, tree, "", "cart.go", "The refund includes the shipping fee", 1000), []string{"never includes", "Our rules"}, []string{"#refund", "wanted"})
}

func TestGuidelinesLeaveOutAllOfAPartAboutPeople(t *testing.T) {
	tree := treeOf(map[string]string{
		"CONTRIBUTING.md": "# Contributing\n## Your first contribution\n### Find a topic\nThe shop keeps a refund fee as a good start.\n" + strings.Repeat("Welcome.\n", 200) +
			"## Money\nThe shop keeps each refund and fee in cents.\n",
		"docs/api.md": "## `refund(fee)`\nThe refund keeps a fee, for the shop.\n",
	})
	expect(t, guidelines(t, tree, "", "shop.py", "The shop's refund keeps a fee", 1000), []string{"in cents"}, []string{"good start", "refund(fee)"})
}
