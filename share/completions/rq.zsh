#compdef rq-match rq-submit rq-usage rq-watch

local command=${commands[$words[1]]:-${~words[1]}} output
local -a before=("${(@Q)words[2,CURRENT-1]}") candidates keys
command=${command:A}
compset -P 1 '(--*|state|queue)=' && before+=("${IPREFIX%=}")

if output=$("$command:h:h/libexec/rq/candidates" "$command" "$before[@]" "${(Q)PREFIX}" 2>/dev/null); then
  candidates=(${(f)${${output//:/\\:}//$'\t'/:}})
  # A selector's value follows its key with no space.
  keys=(${(M)candidates:#*=}) candidates=(${candidates:#*=})
  _describe rq candidates -- keys -S ''
else
  _files
fi
