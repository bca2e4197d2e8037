#compdef accelbench
_accelbench() {
  local -a summaries=(
{{#commands}}
    '{{command}}:{{summary}}'
{{/commands}}
  )
  if ((CURRENT == 2)); then
    if [[ $PREFIX == -* ]]; then compadd -- --help --version; else _describe command summaries; fi
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{{#commands}}
    {{command}}) _arguments \
{{#groups}}
{{#options}}
{{#names}}
      '{{#repeats}}*{{/repeats}}--{{.}}{{#value}}={{/value}}[{{help}}]{{#value}}:{{value}}:{{#words}}{{#takes_files}}_alternative "names\:name\:({{words}})" "files\:file\:_files"{{/takes_files}}{{^takes_files}}({{words}}){{/takes_files}}{{/words}}{{^words}} {{#takes_files}}_files{{/takes_files}}{{#takes_folders}}_files -/{{/takes_folders}}{{/words}}{{/value}}' \
{{/names}}
{{/options}}
{{/groups}}
      {{#positional}}'*:{{value}}:{{#words}}({{words}}){{/words}}{{#takes_files}}_files{{/takes_files}}' {{/positional}};;
{{/commands}}
  esac
}
# The file may be loaded from $fpath, or sourced.
if [[ $funcstack[1] == _accelbench ]]; then _accelbench "$@"; else compdef _accelbench accelbench; fi
