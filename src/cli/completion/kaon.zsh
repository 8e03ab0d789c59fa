#compdef kaon
# Completion of kaon's commands, flags and names for zsh.

_kaon() {
  local -a typed lines offers
  typed=("${(@Q)words[1,CURRENT-1]}" "$PREFIX")
  typed=("${(@)typed/#\~\//$HOME/}")
  lines=("${(@f)$("$typed[1]" complete -- "${(@)typed[2,-1]}" 2>/dev/null)}")
  offers=("${(@)lines[2,-1]/$'\t'/:}")

  if [[ $lines[1] == (files|folders) ]]; then
    [[ $PREFIX == --*=* ]] && compset -P 1 '*='
    if [[ $lines[1] == files ]]; then _files; else _files -/; fi
  elif [[ ${offers[1]%%:*} == *= ]]; then
    _describe key offers -S ''
  else
    _describe word offers
  fi
}

# From $fpath this file is the function's body; otherwise it has been sourced.
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
  _kaon "$@"
else
  compdef _kaon kaon
fi
