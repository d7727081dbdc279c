# What .ci/run and .ci/full share. They source it.
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export CARGO_INCREMENTAL=0 CARGO_TERM_COLOR=never
built=${CARGO_TARGET_DIR:-$PWD/target}

step() {
  printf '\n== [%ds] %s\n' "$SECONDS" "$*"
  "$@"
}

install() {
  local sudo=()
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || step install postgresql
python3 -c 'import ensurepip' 2>/dev/null || step install python3-venv
for need in python3:python3 git:git tmux:tmux ip:iproute2 patch:patch; do
  PATH=/usr/sbin:/usr/bin:/sbin:/bin command -v "${need%:*}" >/dev/null || step install "${need#*:}"
done
command -v npm >/dev/null || step install npm
