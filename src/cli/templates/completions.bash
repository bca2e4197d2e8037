_accelbench() {
  local word=${COMP_WORDS[COMP_CWORD]} option="" values=0 words="" paths="" i
  # bash splits --name=value into three words.
  [[ $word == = ]] && word=""
  for ((i = 2; i < COMP_CWORD; i++)); do
    case ${COMP_WORDS[i]} in
      --*) option=${COMP_WORDS[i]} values=0 ;;
      =) ;;
      *) values=$((values + 1)) ;;
    esac
  done
  local context="${COMP_WORDS[1]} $option $values"
  [[ $word == -* ]] && context=${COMP_WORDS[1]}
  ((COMP_CWORD == 1)) && context=""
  case $context in
    '') words='--help --version{{#commands}} {{command}}{{/commands}}' ;;
{{#commands}}
{{#groups}}
{{#options}}
{{#value}}
{{#names}}
    '{{command}} --{{.}} '{{#takes_several}}*{{/takes_several}}{{^takes_several}}0{{/takes_several}}) words='{{words}}'{{#takes_files}} paths=-f{{/takes_files}}{{#takes_folders}} paths=-d{{/takes_folders}} ;;
{{/names}}
{{/value}}
{{/options}}
{{/groups}}
{{#positional}}
    '{{command}} '*) words='{{words}}'{{#takes_files}} paths=-f{{/takes_files}} ;;
{{/positional}}
    {{command}}*) words='{{#groups}}{{#options}}{{#names}}--{{.}} {{/names}}{{/options}}{{/groups}}' ;;
{{/commands}}
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  if [[ $paths ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$paths" -- "$word")
  fi
}
complete -F _accelbench accelbench
