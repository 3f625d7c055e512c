# shellcheck shell=bash
# The harnesses that the tests run, and the checkers of our extensions. Source this from the
# repository's root, after tools.sh.

# Installs what is missing into $CACHE, at the versions in $PINS, and puts it on the PATH.
install_harnesses() {
  install_node
  local pins=${PINS:-scripts/pins} packages="$CACHE/harnesses" python="$CACHE/python"
  install_packages "the pinned harnesses" "$pins" "$packages"
  install_packages "OpenCode 2" "$pins/opencode2" "$packages/opencode2"
  install_packages "an older Claude Code" "$pins/claude-older" "$packages/claude-older"
  ln -sf "$packages/claude-older/node_modules/.bin/claude" "$packages/node_modules/.bin/claude-older"
  if ! cmp -s "$pins/requirements.txt" "$python/installed.txt"; then
    step "Installing Hermes, mypy and ruff from PyPI"
    python3 -m venv "$python"
    "$python/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check \
      --requirement "$pins/requirements.txt"
    cp "$pins/requirements.txt" "$python/installed.txt"
  fi
  # In this order `opencode` is version 1, and `opencode2` version 2.
  PATH="$packages/node_modules/.bin:$packages/opencode2/node_modules/.bin:$python/bin:$PATH"
}

# Takes a name, the folder of a package.json, and the folder to install it in.
install_packages() {
  local name=$1 pinned=$2/package.json folder=$3
  cmp -s "$pinned" "$folder/installed.json" && return
  step "Installing $name from npm"
  mkdir -p "$folder"
  cp "$pinned" "$folder/"
  # Grok's install script would otherwise write to the user's own ~/.grok.
  GROK_HOME="$folder/grok-home" npm install --prefix "$folder" --cache "$CACHE/npm" --legacy-peer-deps \
    --no-audit --no-fund --loglevel error
  cp "$pinned" "$folder/installed.json"
}

# pi needs Node 22.19 or newer.
install_node() {
  PATH="$CACHE/node/bin:$CACHE/node/node_modules/.bin:$PATH"
  if node -e 'const [a, b] = process.versions.node.split("."); process.exit(+(a * 100 + +b < 2219))' \
    2>/dev/null; then
    return
  fi
  step "Installing Node 24"
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --root-prefix "$CACHE/conda" --prefix "$CACHE/node" \
      --channel conda-forge nodejs=24
  elif command -v npm >/dev/null; then
    npm install --prefix "$CACHE/node" --cache "$CACHE/npm" --no-audit --no-fund node@24
  else
    echo "The harness tests need Node 22.19 or newer: https://nodejs.org" >&2
    return 1
  fi
  hash -r
}

lint_extensions() {
  # Below both sets of packages, and with the links to bridge.ts resolved, as `setup` installs them.
  local copy="$CACHE/harnesses/opencode2/checked"
  rm -rf "$copy"
  mkdir "$copy"
  cp harness/tsconfig.json "$copy"
  local extension
  for extension in harness/src/*/extension; do
    cp -RL "$extension" "$copy/$(basename "${extension%/*}")"
  done
  cp -R examples/pi "$copy/examples"
  tsc --project "$copy" &&
    biome check --error-on-warnings &&
    mypy --strict --cache-dir "$CACHE/mypy" harness/src/hermes/extension &&
    ruff check --no-cache harness/src/*/extension &&
    ruff format --no-cache --check harness/src/*/extension
}
