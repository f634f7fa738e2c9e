# Read by bash before a read-only command. It keeps git from running the programs that a configuration names, which
# variables alone cannot do, since a repository picks the names of its filters and diff drivers.
git() (
  options=()
  for setting in core.fsmonitor=false core.hooksPath=/dev/null core.splitIndex=false log.showSignature=false \
    log.diffMerges=separate diff.submodule=short status.submoduleSummary=false gpg.{,openpgp.,x509.,ssh.}program=false; do
    options+=(-c "$setting")
  done
  while [[ ${1-} == -* && $1 != --version ]]; do
    if [[ $1 == -C ]]; then options+=("$1"); shift; fi
    options+=("${1-}"); shift
  done
  export AGENTD_NOTHING=
  while IFS= read -r key; do
    options+=("--config-env=$key=AGENTD_NOTHING")
  done < <(command git "${options[@]}" config --name-only --get-regexp '^filter\.|^diff\..*\.cachetextconv$' 2>/dev/null)

  # To see whether an inner repository is dirty, git would run that one's filters.
  case ${1-} in
    status | diff | diff-index | diff-files) set -- "$1" --ignore-submodules=dirty "${@:2}" ;;
  esac
  case ${1-} in
    log | show | diff | whatchanged | diff-tree | diff-index | diff-files) set -- "$1" --no-ext-diff --no-textconv "${@:2}" ;;
    blame | annotate) set -- "$1" --no-textconv "${@:2}" ;;
    stash) set -- "${@:1:2}" --no-ext-diff --no-textconv "${@:3}" ;;
    reflog) if [[ ${2-} == show ]]; then shift; fi; set -- reflog show --no-ext-diff --no-textconv "${@:2}" ;;
  esac

  # `git diff` refreshes the index whatever GIT_OPTIONAL_LOCKS says, so it gets a copy.
  if [[ ${1-} == diff ]]; then
    index=$(command git "${options[@]}" rev-parse --path-format=absolute --git-path index 2>/dev/null) || true
    if [[ -f $index ]]; then
      copy=$(mktemp) || exit
      trap 'rm -f "$copy"' EXIT
      cp -p "$index" "$copy" || exit
      export GIT_INDEX_FILE=$copy
    fi
  fi
  command git "${options[@]}" "$@"
)
