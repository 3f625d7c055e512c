# shellcheck shell=bash
# The release from which the tests upgrade. Source this from the repository's root, after tools.sh.

EARLIER_RELEASE=ec1ec09

# Builds it once, and puts it on the PATH under a name of its own.
install_earlier_release() {
  local folder=$CACHE/$EARLIER_RELEASE
  local binary=$folder/bin/zellij-subagents-$EARLIER_RELEASE
  PATH="$folder/bin:$PATH"
  [[ -x $binary ]] && return
  step "Building $EARLIER_RELEASE, once"
  if ! git cat-file -e "$EARLIER_RELEASE" 2>/dev/null; then
    echo "This needs the whole history: git fetch --unshallow" >&2
    return 1
  fi
  rm -rf "$folder"
  mkdir -p "$folder"/{bin,source/target}
  # Most libraries are the same as ours. It gets copies, or its plugin would overwrite ours.
  cp -a "${CARGO_TARGET_DIR:-target}"/{debug,embedded} "$folder/source/target" 2>/dev/null || true
  # Dated now, or Cargo would take our crates in those copies for these.
  git archive "$EARLIER_RELEASE" | tar -xmf - -C "$folder/source"
  (cd "$folder/source" && CARGO_INCREMENTAL=0 \
    cargo build --locked --workspace --bin zellij-subagents --target-dir target)
  mv "$folder/source/target/debug/zellij-subagents" "$binary"
  rm -rf "$folder/source"
}
