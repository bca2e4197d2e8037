# shellcheck shell=bash
# Messages, and installing what is missing from apt and pip. Everything prints to stderr.

say() { echo "accelbench: $*" >&2; }

die() {
  say "$*"
  exit 2
}

has_command() { command -v "$1" >/dev/null; }

# may_use_apt PACKAGE...: on a terminal it asks, once a script. The answer is in a file, so that subshells share it.
SCRIPT_RUN=$$-$RANDOM
may_use_apt() {
  local terminal=0 answer="" record=$ROOT/.deps/apt-answer
  [[ -t 0 ]] || terminal=2
  # Some CI services give a job a terminal, at which nobody sits.
  [[ -t $terminal && -z ${CI:-} ]] || return 0
  if ! grep -qs "^$SCRIPT_RUN " "$record"; then
    printf 'accelbench: Install %s, and any other package that this set-up needs, with %s? [y/N] ' \
      "$*" "$( ((EUID == 0)) || echo "sudo ")apt-get" >&"$terminal"
    read -r -u "$terminal" answer || true
    echo "$SCRIPT_RUN ${answer,,}" >"$record"
  fi
  grep -qxE "$SCRIPT_RUN y(es)?" "$record"
}

ensure_apt_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  has_command apt-get || die "This is not Debian or Ubuntu. Install what these packages hold: ${missing[*]}. See docs/install.md."
  if ((EUID != 0)); then
    has_command sudo || die "Run as root: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  may_use_apt "${missing[@]}" || die "Stopped before apt. To do it yourself, run as root: apt-get install ${missing[*]}"
  say "Installing with apt: ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  "${apt[@]}" update >&2 </dev/null || say "apt-get update failed; going on with the lists that are here"
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >"$ROOT/.deps/apt.log" </dev/null ||
    die "Could not install ${missing[*]}. For a node with no network, see docs/install.md."
}

VENV=$ROOT/.deps/venv

ensure_venv() {
  "$VENV/bin/python" -m pip --version &>/dev/null && return
  local python=python3
  if ! python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
    ensure_apt_packages python3 python3-venv ca-certificates
    python=/usr/bin/python3
  fi
  rm -rf "$VENV"
  "$python" -m venv "$VENV" >&2 || die "Could not make $VENV. It needs Python 3.10 or newer."
}

# ensure_pip_packages NAME PIP_ARGS...: installs into the checkout's own environment, once for those arguments.
ensure_pip_packages() {
  local stamp=$VENV/installed-$1
  shift
  [[ -x $VENV/bin/python && -f $stamp && $(<"$stamp") == "$*" ]] && return
  ensure_venv
  say "Installing with pip, into $VENV: $*"
  "$VENV/bin/python" -m pip install --quiet --disable-pip-version-check "$@" >&2 </dev/null ||
    die "pip could not install $*. For a node with no network, see docs/install.md."
  echo "$*" >"$stamp"
}
