# The job of job.ts with no supervisor. Arguments: a folder for worktrees, how many to run at once, and the items.
set -eu
export folder=$1
cores=$2
shift 2

printf '%s\n' "$@" | xargs -n 1 -P "$cores" sh -euc '
  git worktree add --quiet --detach "$folder/$0"
  cd "$folder/$0"
  cat "src/$0.js"
  sed -i "s/a - b/a + b/" "src/$0.js"
  node --test "test/$0.js"
  node --test "test/$0.js"
  git commit --quiet --all --message "Fix $0"
  git rev-parse HEAD >"$folder/$0.commit"
'

git worktree add --quiet --detach "$folder/all"
(
  cd "$folder/all"
  git cherry-pick $(cat "$folder"/*.commit)
  node --test
)
git merge --quiet --ff-only "$(git -C "$folder/all" rev-parse HEAD)"
printf '%s\n' all "$@" | xargs -I ITEM -P "$cores" git worktree remove "$folder/ITEM"
