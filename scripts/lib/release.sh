# shellcheck shell=bash
# The tools that build a release. Source this from the repository's root, after tools.sh.

# Zig's and cargo-zigbuild's own builds, with which `dist` builds for another Linux.
CROSS_TOOLS=(cargo-zigbuild==0.24.0 ziglang==0.15.2)

install_dist() {
  local version
  version=$(sed -n 's/^cargo-dist-version = "\(.*\)"$/\1/p' dist-workspace.toml)
  PATH="$CACHE/dist-$version/bin:$PATH"
  [[ $(dist --version 2>/dev/null) == *" $version" ]] && return
  step "Building dist $version from crates.io. This takes some minutes, once"
  cargo install "cargo-dist@$version" --locked --debug --config profile.dev.debug=false \
    --root "$CACHE/dist-$version"
}

install_cross_tools() {
  local folder=$CACHE/cross
  PATH="$folder/bin:$PATH"
  is_installed "$folder" "${CROSS_TOOLS[*]}" && return
  step "Installing Zig and cargo-zigbuild from PyPI"
  python3 -m venv "$folder"
  "$folder/bin/pip" install --quiet --disable-pip-version-check --no-compile "${CROSS_TOOLS[@]}"
  echo "${CROSS_TOOLS[*]}" >"$folder/installed"
}
