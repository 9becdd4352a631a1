package deps

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"poing/runners/sandbox"
)

// offline makes tools use what is installed, and fail at once for want of the rest.
var offline = []string{
	"GOPROXY=off", "CARGO_NET_OFFLINE=true", "PIP_NO_INDEX=1", "UV_OFFLINE=1", "UV_NO_SYNC=1",
	"npm_config_offline=true", "YARN_ENABLE_NETWORK=false", "COREPACK_ENABLE_NETWORK=0", "COMPOSER_DISABLE_NETWORK=1",
	"pnpm_config_verify_deps_before_run=false", "npm_config_verify_deps_before_run=false",
}

// checksEnv makes what projects install visible to checks.
func (in *Installer) checksEnv(projects []*project) sandbox.Env {
	return func(root, dir string) []string { return append(in.environ(projects, root, dir), offline...) }
}

func (in *Installer) cargoHome() string { return path.Join(in.box.Cache(), "cargo") }

// environ is what installs and checks in dir have in common. The project
// around dir comes first; the others serve a script that changes folder.
func (in *Installer) environ(projects []*project, root, dir string) []string {
	home, cache := in.box.Home(), in.box.Cache()
	env := append([]string{
		"GOCACHE=" + cache + "/go-build", "GOMODCACHE=" + cache + "/go-mod",
		"CARGO_HOME=" + in.cargoHome(), "CARGO_INCREMENTAL=0", "RUSTUP_AUTO_INSTALL=0",
		"PIP_DISABLE_PIP_VERSION_CHECK=1", "UV_LINK_MODE=copy",
		"npm_config_cache=" + cache + "/npm", "npm_config_update_notifier=false",
		// Checks drive no browser, and a failed download of one would fail the whole install.
		"PUPPETEER_SKIP_DOWNLOAD=1", "PUPPETEER_SKIP_CHROMIUM_DOWNLOAD=1", "CYPRESS_INSTALL_BINARY=0", "PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD=1", "CHROMEDRIVER_SKIP_DOWNLOAD=true",
		"MAVEN_OPTS=-Duser.home=" + home,
		"DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_NOLOGO=1", "NuGetAudit=false",
	}, in.operator.always...)

	nearness := func(p *project) int {
		if !contains(p.dir, dir) {
			return 0
		}
		return len(path.Join("/", p.dir))
	}
	bins := []string{home + "/.local/bin", home + "/go/bin", in.cargoHome() + "/bin", in.host.Path()}
	for _, p := range slices.SortedStableFunc(slices.Values(projects), func(a, b *project) int { return cmp.Compare(nearness(a), nearness(b)) }) {
		if p.bin != "" {
			bins = slices.Insert(bins, 0, p.bin)
		}
		env = append(env, p.env...)
		if p.imports != "" && nearness(p) > 0 {
			env = append(env, "PYTHONPATH="+path.Join(root, p.imports))
		}
	}
	return slices.Concat(env, []string{"PATH=" + strings.Join(bins, ":")}, in.variables())
}

// onlineEnv is for installs alone.
func (in *Installer) onlineEnv() []string {
	env := append([]string{"HUSKY=0", "npm_config_audit=false", "npm_config_fund=false", "GIT_TERMINAL_PROMPT=0"}, in.operator.online...)
	if in.box.Confined() { // these ignore the usual variables
		proxy := fmt.Sprintf("http://127.0.0.1:%d", sandbox.ProxyPort)
		env = append(env, "YARN_HTTP_PROXY="+proxy, "YARN_HTTPS_PROXY="+proxy, "NODE_USE_ENV_PROXY=1",
			fmt.Sprintf("JAVA_TOOL_OPTIONS=-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%[1]d", sandbox.ProxyPort))
	}
	return env
}
