# shellcheck shell=bash
# Completion of kaon's commands, flags and names for bash.

# Sets `words` to those up to the cursor. Bash has also split them at each = and :, so join again
# what had no space between.
_kaon_words() {
  local line=${COMP_LINE:0:COMP_POINT} i piece trimmed
  words=()
  for ((i = 0; i <= COMP_CWORD; i++)); do
    trimmed=${line#"${line%%[![:space:]]*}"}
    piece=${COMP_WORDS[i]-}
    ((i == COMP_CWORD)) && piece=$trimmed
    if ((i > 0)) && [[ $trimmed == "$line" ]]; then
      words[-1]+=$piece
    else
      words+=("$piece")
    fi
    line=${trimmed:${#piece}}
  done
  words=("${words[@]//[\"\']/}")
  words=("${words[@]/#\~\//$HOME/}")
}

_kaon() {
  local words lines offer
  _kaon_words
  mapfile -t lines < <("${words[0]}" complete -- "${words[@]:1}" 2>/dev/null)
  case ${lines[0]-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
  esac

  # Bash replaces only $2, which is what follows the word's last = or :.
  local kept=${words[-1]%"$2"}
  COMPREPLY=()
  for offer in "${lines[@]:1}"; do
    offer=${offer%%$'\t'*}
    COMPREPLY+=("${offer#"$kept"}")
  done
  if [[ ${COMPREPLY[0]-} == *= ]]; then
    compopt -o nospace
  fi
}

complete -F _kaon kaon
