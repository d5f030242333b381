# shellcheck shell=bash
# Bash completion for rq-match, rq-submit, rq-usage and rq-watch. It does not need bash-completion.

_rq() {
  local command candidates words=("${COMP_WORDS[@]:1:COMP_CWORD-1}") partial=${COMP_WORDS[COMP_CWORD]}
  COMPREPLY=()
  command=$(readlink -f -- "$(type -P -- "${1/#\~\//$HOME/}")") || return
  [[ $partial != = ]] || partial=''
  if candidates=$("${command%/*}/../libexec/rq/candidates" "$command" "${words[@]}" "$partial" 2>/dev/null); then
    # Bash inserts a candidate as it is, so a queue's name must not bring shell syntax with it.
    [[ -z $candidates ]] || mapfile -t COMPREPLY < <(cut -f 1 <<<"$candidates" | sed 's/[^[:alnum:]_.,+@=-]/\\&/g')
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null # a selector's value follows its key
  else
    compopt -o default 2>/dev/null
  fi
}

complete -F _rq rq-match rq-submit rq-usage rq-watch
