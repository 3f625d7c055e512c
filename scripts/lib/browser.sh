# shellcheck shell=bash
# Tools for testing the replay page and the OTLP export. The caller has sourced tools.sh,
# runs from the repository's root, and has Node on the PATH.

PAGE_TOOLS=(oxlint@1.99.0 prettier@3.10.3 puppeteer-core@24.43.1 typescript@7.1.2)
OTLP_TOOLS=(opentelemetry-proto==1.46.2 opentelemetry-semantic-conventions==0.67b2)

install_browser_tools() {
    local tools="$CACHE/page-tools" schema="$CACHE/otlp-schema"
    if ! is_installed "$tools" "${PAGE_TOOLS[*]}"; then
        step "Installing the replay page's checkers"
        npm install --prefix "$tools" --no-audit --no-fund --silent "${PAGE_TOOLS[@]}" || return
        echo "${PAGE_TOOLS[*]}" >"$tools/installed"
    fi
    if ! is_installed "$schema" "${OTLP_TOOLS[*]}"; then
        step "Installing the official OTLP schema"
        python3 -m pip --version >/dev/null 2>&1 || install_system_package python3-pip python || return
        PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --upgrade \
            --target "$schema" "${OTLP_TOOLS[@]}" || return
        echo "${OTLP_TOOLS[*]}" >"$schema/installed"
    fi
    export PATH="$tools/node_modules/.bin:$tools/bin:$PATH"
    export NODE_PATH="$tools/node_modules" PYTHONPATH="$schema"
    command -v curl >/dev/null || install_system_package curl curl || return
    command -v chromium >/dev/null || link_browser "$tools/bin" || install_system_package chromium
}

lint_page() {
    tsc --project replay/page &&
        oxlint --deny-warnings replay &&
        prettier --print-width 100 --log-level warn --check replay/page replay/tests
}

# Makes a browser of the same family answer to the name `chromium`.
link_browser() {
    local name found
    for name in chromium-browser google-chrome \
        "/Applications/Chromium.app/Contents/MacOS/Chromium" \
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"; do
        found=$(command -v "$name") || continue
        mkdir -p "$1"
        printf '#!/usr/bin/env bash\nexec %q "$@"\n' "$found" >"$1/chromium"
        chmod +x "$1/chromium"
        return
    done
    return 1
}
