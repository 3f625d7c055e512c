# shellcheck shell=bash
# What every script needs. Tools go into one cache folder, and nowhere else.

CACHE=${ZELLIJ_SUBAGENTS_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/zellij-subagents}
ZELLIJ_VERSION=0.45.1
mkdir -p "$CACHE"

step() {
  printf '\n==> %s [%d:%02d]\n' "$1" $((SECONDS / 60)) $((SECONDS % 60)) >&2
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi
}

# Takes a folder, and what its file `installed` must say.
is_installed() {
  [[ -f $1/installed && $(<"$1/installed") == "$2" ]]
}

# Takes the Debian package's name, and Homebrew's if there is one.
install_system_package() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo -n)
  step "Installing $1"
  if command -v apt-get >/dev/null; then
    "${as_root[@]}" apt-get update -qq &&
      "${as_root[@]}" apt-get install -qq -y --no-install-recommends "$1" >/dev/null && return
  elif [[ -n ${2-} ]] && command -v brew >/dev/null; then
    brew install "$2" && return
  fi
  echo "Could not install $1. Install it, and run this again." >&2
  return 1
}

install_wasm_targets() {
  install_rust_targets wasm32-wasip1 wasm32-unknown-unknown
}

install_rust_targets() {
  command -v cargo >/dev/null || { echo "This needs Rust: https://rustup.rs" >&2; return 1; }
  local target
  for target in "$@"; do
    if [[ ! -d $(rustc --print target-libdir --target "$target") ]]; then
      step "Adding the Rust target $target"
      rustup target add "$target"
    fi
  done
}

zellij_is_new_enough() {
  local version major minor
  version=$(zellij --version 2>/dev/null) || return
  IFS=. read -r major minor _ <<<"${version##* }"
  ((major > 0 || minor >= 45))
}

# Takes the kind of build to fall back on: quick, test or release. A better one serves too.
install_zellij() {
  local kind=$1 better
  zellij_is_new_enough && return
  for better in official release test quick; do
    if [[ -x $CACHE/zellij-$better/bin/zellij ]]; then
      PATH="$CACHE/zellij-$better/bin:$PATH"
      return
    fi
    [[ $better == "$kind" ]] && break
  done
  download_zellij || build_zellij "$kind"
}

download_zellij() {
  local folder=$CACHE/zellij-official/bin system=unknown-linux-musl
  [[ $(uname -s) == Darwin ]] && system=apple-darwin
  local archive
  archive=zellij-$(uname -m | sed s/arm64/aarch64/)-$system.tar.gz
  step "Downloading Zellij $ZELLIJ_VERSION"
  mkdir -p "$folder"
  if curl --fail --location --silent --connect-timeout 10 --output "$folder/$archive" \
    "https://github.com/zellij-org/zellij/releases/download/v$ZELLIJ_VERSION/$archive" &&
    tar -xzf "$folder/$archive" -C "$folder" && rm "$folder/$archive"; then
    PATH="$folder:$PATH"
  else
    echo "The release could not be downloaded." >&2
    rm -rf "$CACHE/zellij-official"
    return 1
  fi
}

# With its default features, a debug build looks for plugins that the crate does not have.
build_zellij() {
  local kind=$1 options=()
  if [[ $kind != release ]]; then
    options=(--debug --config profile.dev.debug=false --config profile.dev.debug-assertions=false
      --config profile.dev.overflow-checks=false)
  fi
  case $kind in
    # Nearly all of an unoptimised Zellij's slowness is its WASM interpreter's.
    quick) for crate in wasmi wasmi_core wasmi_ir wasmi_collections wasmparser; do
      options+=(--config "profile.dev.package.$crate.opt-level=2")
    done ;;
    test) options+=(--config profile.dev.opt-level=1) ;;
  esac
  step "Building Zellij $ZELLIJ_VERSION from crates.io. This takes some minutes, once"
  cargo install "zellij@$ZELLIJ_VERSION" --locked --no-default-features \
    --root "$CACHE/zellij-$kind" ${options[@]+"${options[@]}"}
  PATH="$CACHE/zellij-$kind/bin:$PATH"
}
