// A script knows no command. It asks `agentd __complete`, which prints the kind of answer and then a candidate a line.
// No script evaluates what it is given.

export const SCRIPTS = {
  bash: `# Add to ~/.bashrc: eval "$(agentd completions bash)"
_agentd() {
  local kind reply
  COMPREPLY=()
  {
    read -r kind
    while IFS= read -r reply; do COMPREPLY+=("$reply"); done
  } < <(command agentd __complete bash -- "\${COMP_LINE:0:COMP_POINT}" "$2" "\${COMP_TYPE-}" 2>/dev/null)
  case $kind in
    files) compopt -o default 2>/dev/null ;;
    folders) compopt -o dirnames 2>/dev/null ;;
  esac
  return 0
}
complete -F _agentd agentd`,

  zsh: `#compdef agentd
# Add to ~/.zshrc, after compinit: eval "$(agentd completions zsh)"
_agentd() {
  local -a replies
  replies=("\${(@f)$(command agentd __complete zsh -- "\${(@Q)words[2,CURRENT-1]}" "\${(Q)PREFIX}" 2>/dev/null)}")
  case $replies[1] in
    files) compset -P 1 '--*='; _files ;;
    folders) compset -P 1 '--*='; _files -/ ;;
    words) shift replies; _describe -V agentd replies ;;
  esac
}
if [[ $funcstack[1] == _agentd ]]; then _agentd "$@"; else compdef _agentd agentd; fi`,

  fish: `# Add to ~/.config/fish/config.fish: agentd completions fish | source
function __agentd_complete
    set -l words (commandline -opc)
    set -e words[1]
    set -l token (commandline -ct)
    set -l word (string unescape -- "$token")
    set -l replies (command agentd __complete fish -- $words "$word" 2>/dev/null)
    switch "$replies[1]"
        case files
            complete -C "__agentd_any_path $token"
        case folders
            complete -C "__agentd_any_path $token" | string match -e -r '/$'
        case words
            set -e replies[1]
            string join \\n -- $replies
    end
end
complete -c agentd -e
complete -c agentd -f -k -a '(__agentd_complete)'`,
};

export type Shell = keyof typeof SCRIPTS;
