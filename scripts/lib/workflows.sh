# shellcheck shell=bash
# The checker of the GitHub workflows. The caller has sourced tools.sh.

ACTIONLINT_VERSION=1.7.12

# Installs it once, from conda-forge or else from its makers' release, and puts it on the PATH.
install_actionlint() {
  local folder=$CACHE/actionlint-$ACTIONLINT_VERSION
  PATH="$folder/bin:$PATH"
  [[ -x $folder/bin/actionlint ]] && return
  step "Installing actionlint $ACTIONLINT_VERSION"
  rm -rf "$folder"
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --root-prefix "$CACHE/conda" --prefix "$folder" \
      --override-channels --channel conda-forge "actionlint=$ACTIONLINT_VERSION"
  else
    download_actionlint "$folder/bin"
  fi
}

download_actionlint() {
  local folder=$1 system processor
  system=$(uname -s | tr '[:upper:]' '[:lower:]')
  processor=$(uname -m | sed -e s/x86_64/amd64/ -e s/aarch64/arm64/)
  local archive=actionlint_${ACTIONLINT_VERSION}_${system}_$processor.tar.gz
  mkdir -p "$folder"
  curl --fail --location --silent --show-error --output "$folder/$archive" \
    "https://github.com/rhysd/actionlint/releases/download/v$ACTIONLINT_VERSION/$archive"
  tar -xzf "$folder/$archive" -C "$folder" actionlint
  rm "$folder/$archive"
}
