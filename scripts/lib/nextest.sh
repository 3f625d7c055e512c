# shellcheck shell=bash
# The test runner. The caller has sourced tools.sh.

NEXTEST_VERSION=0.9.132

# Installs it unless the machine has it, from conda-forge or else from crates.io.
install_nextest() {
  local folder=$CACHE/nextest-$NEXTEST_VERSION
  PATH="$folder/bin:$PATH"
  command -v cargo-nextest >/dev/null && return
  step "Installing cargo-nextest $NEXTEST_VERSION"
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --root-prefix "$CACHE/conda" --prefix "$folder" \
      --override-channels --channel conda-forge "cargo-nextest=$NEXTEST_VERSION"
  else
    cargo install "cargo-nextest@$NEXTEST_VERSION" --locked --debug \
      --config profile.dev.debug=false --root "$folder"
  fi
}

# Takes nextest's arguments.
run_tests() {
  # Tests spend much of their time waiting for other programs, so there are more than cores.
  local threads=${NEXTEST_TEST_THREADS:-$(($(getconf _NPROCESSORS_ONLN) * 2))}
  cargo nextest run --locked --workspace --run-ignored all --test-threads "$threads" "$@"
}
