# Replaces a view's .git with one that holds the commits and tags, but of the
# files only those of HEAD and the index. The files named on standard input are
# in it as the view has them. $1 is a folder to work in.
set -eu
work=$1 new=$1/git
own=$(git rev-parse --absolute-git-dir)
common=$(cd "$(git rev-parse --git-common-dir)" && pwd)
mkdir -p "$new/objects/pack" "$new/refs"
cat >"$work/masked"
git submodule --quiet foreach --recursive 'printf "%s\0" "$PWD/.git"' >"$work/repositories" || :

for file in "$common/config" "$common/info" "$common/refs" "$common/packed-refs" "$common/reftable" "$common/shallow" \
	"$own/HEAD" "$own/index" "$own"/sharedindex.*; do
	[ ! -e "$file" ] || cp -RL "$file" "$new"
done
git config --file "$new/config" core.bare false
git config --file "$new/config" --unset-all core.worktree || :
# What a partial clone lacks is not to be fetched.
for key in $(git config --file "$new/config" --name-only --get-regexp '\.(promisor|partialclone|partialclonefilter)$' || :); do
	git config --file "$new/config" --unset-all "$key"
done
export GIT_DIR="$new" GIT_WORK_TREE="$PWD" GIT_ALTERNATE_OBJECT_DIRECTORIES="$common/objects"

# With no path at all, ls-files would list everything.
mask() { xargs -0 git --literal-pathspecs ls-files -z -- .git <"$work/masked" | git update-index --remove -z --stdin; }
mask
head=$(git rev-parse --quiet --verify 'HEAD^{tree}' || :)
if [ -n "$head" ]; then
	masked=$(export GIT_INDEX_FILE="$work/index" && git read-tree "$head" && mask && git write-tree --missing-ok)
	[ "$masked" = "$head" ] || git replace "$head" "$masked"
fi
{
	git rev-list --all
	git for-each-ref --format='%(objectname)'
	[ -z "$head" ] || { echo "$head" && echo "$masked" && git ls-tree -r -t "$masked" | awk '{ print $3 }'; }
	git ls-files --stage | awk '{ print $2 }'
} | git cat-file --buffer --batch-check='%(objectname)' | grep -v ' missing$' |
	git pack-objects --quiet --window=0 "$new/objects/pack/pack" >/dev/null

# Settings from which the view hides a login are mounted, and so stay.
xargs -0 rm -rf .git <"$work/repositories" 2>/dev/null || [ -z "$(find .git ! -type d ! -name 'config*')" ]
mkdir -p .git
for file in "$new"/*; do
	[ -e ".git/${file##*/}" ] || mv "$file" .git
done
rm -rf "$new" "$work/masked" "$work/repositories" "$work/index"
