#!/usr/bin/env bash
# Installs the named needs that are missing, with apt or Homebrew, saying so first.
# Usage: install.sh turbojpeg mariadb redis ...
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin

has_turbojpeg() {
  ldconfig -p 2>/dev/null | grep libturbojpeg.so >/dev/null ||
    compgen -G '/opt/homebrew/opt/jpeg-turbo/lib/libturbojpeg*' >/dev/null ||
    compgen -G '/usr/local/opt/jpeg-turbo/lib/libturbojpeg*' >/dev/null
}
has() { command -v "$1" >/dev/null; }
# Ubuntu names the library without its version.
turbojpeg_package() { grep -qs ubuntu /etc/os-release && echo libturbojpeg || echo libturbojpeg0; }

apt=() brew=()
want() { apt+=($1) brew+=($2); }
for need in "$@"; do
  case $need in
    turbojpeg) has_turbojpeg || want "$(turbojpeg_package)" jpeg-turbo ;;
    mariadb) { has mariadbd && has mariadb-install-db; } || want mariadb-server mariadb ;;
    redis) has redis-server || want redis-server redis ;;
    php) php -r 'exit(function_exists("curl_init") && extension_loaded("pdo_mysql") ? 0 : 1);' 2>/dev/null ||
      want "php-cli php-curl php-mysql" php ;;
    chromium) has chromium || want "chromium fonts-noto-cjk" chromium ;;
    promtool) has promtool || want prometheus prometheus ;;
    vips) has vips || want libvips-tools vips ;;
    gcc) has cc || want "gcc libc6-dev" gcc ;;
    *) has "$need" || want "$need" "$need" ;;
  esac
done
[ ${#apt[@]} -gt 0 ] || exit 0

if has apt-get; then
  echo "Installing with apt: ${apt[*]}" >&2
  sudo=()
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${apt[@]}" >&2
elif has brew; then
  echo "Installing with Homebrew: ${brew[*]}" >&2
  brew install "${brew[@]}"
else
  echo "Neither apt nor Homebrew is here; please install: ${apt[*]}" >&2
  exit 1
fi
