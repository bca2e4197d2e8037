# shellcheck shell=bash
# Whether an accelbench command will start the PATH's Python.

# A pipe can be read only once, so it counts as text.
is_text_data() {
  [[ $1 != *.npy && $1 != *.bin && $1 != *.idx && -e $1 ]] || return 1
  [[ -f $1 ]] || return 0
  [[ $(head -c 65536 -- "$1" | tr -d '\0') != ?($'\xef\xbb\xbf')*([[:space:]])\{*\"input_ids\"* ]]
}

option_needs_python() {
  local key value
  case $1 in
    engine) [[ $2 == transformers ]] ;;
    model | tokeni[sz]er) [[ $2 == [[:alnum:]]*/* && ! -d ${2%%/*} ]] ;;
    data | eval[-_]data) is_text_data "$2" ;;
    config)
      [[ -f $2 ]] || return 1
      while IFS='"' read -r _ key _ value _; do
        [[ $key != config ]] && option_needs_python "$key" "$value" && return
      done < <(grep -oE '"[a-z_-]+" *: *"[^"]*"' -- "$2")
      return 1
      ;;
    *) return 1 ;;
  esac
}

needs_python() {
  local word
  [[ " $* " != *\ --python[\ =]* && " $* " != *\ --help\ * ]] || return 1
  [[ ${1:-} == score ]] && return
  while (($#)); do
    word=$1
    shift
    case $word in
      --*=*) word=${word#--} && option_needs_python "${word%%=*}" "${word#*=}" && return ;;
      --?*) option_needs_python "${word#--}" "${1:-}" && return ;;
    esac
  done
  return 1
}
