package deps

import "path"

func rubyProjects(r *repository) []*project {
	var projects []*project
	for _, dir := range r.dirs(named("Gemfile"), "test", "spec", "gemfiles") {
		home := r.box.Home()
		gems := "BUNDLE_CACHE_PATH=" + home + "/gems"
		specs := r.under(dir, func(file string) bool { return path.Ext(file) == ".gemspec" })
		projects = append(projects, &project{
			dir: dir, tool: "bundle", locks: []string{"Gemfile.lock"},
			inputs:  append(specs, joinAll(dir, "Gemfile", "Gemfile.lock", ".bundle/config")...),
			env:     []string{"BUNDLE_PATH=" + home + "/bundle", "BUNDLE_FROZEN=false", "BUNDLE_SILENCE_ROOT_WARNING=1"},
			install: command("bundle", "install"),
			// To install a gem is to run its build, so an update only fetches them.
			update: command("env", gems, "bundle", "cache", "--no-install"),
			build:  command("env", gems, "bundle", "install", "--local"),
		})
	}
	return projects
}
