#compdef rq-match rq-submit rq-usage rq-watch

local command=${commands[$words[1]]:-${~words[1]}} output
local -a before=("${(@Q)words[2,CURRENT-1]}") candidates
command=${command:A}
compset -P 1 '--*=' && before+=("${IPREFIX%=}")

if output=$("$command:h:h/libexec/rq/candidates" "$command" "$before[@]" "${(Q)PREFIX}" 2>/dev/null); then
  candidates=(${(f)${${output//:/\\:}//$'\t'/:}})
  _describe rq candidates
else
  _files
fi
