# shellcheck shell=bash
# Every linter. The caller has sourced the other files here, and has installed the tools.

lint() {
  lint_rust
  grep -rlE '^(#!.*sh|# shellcheck shell=.*)$' .ci scripts examples | xargs shellcheck --external-sources
  install_actionlint
  actionlint .github/workflows/*.yml
  ruff check --no-cache scripts/bench-nodes bridge/tests/record
  lint_extensions
  lint_page
}

lint_rust() {
  cargo fmt --all --check
  # rustfmt does not follow the modules that a macro declares.
  rustfmt --check --edition 2024 harness/src/*/mod.rs
  cargo fmt --manifest-path fuzz/Cargo.toml --check

  # Clippy has no lint for these two shorthands.
  if grep -rnE --include='*.rs' --exclude-dir=target '\.filter\(\|_\||let \([a-z_, ]+\) = \(.*, .*\);$' .; then
    echo "Write an \`if\` for a filter that ignores its value, and a \`let\` for each value." >&2
    return 1
  fi

  cargo clippy --locked --workspace --all-targets -- -D warnings
  cargo clippy --locked --package zellij-subagents-plugin --target wasm32-wasip1 --bins --examples -- -D warnings
  if [[ $(uname) != Darwin ]]; then
    install_rust_targets aarch64-apple-darwin
    # A check links nothing, so the C of SQLite and ring, which would need Apple's SDK, is left out.
    CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true \
      cargo clippy --locked --package zellij-subagents --all-targets --target aarch64-apple-darwin -- -D warnings
  fi
  cp Cargo.lock fuzz/
  cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target -- -D warnings
}
