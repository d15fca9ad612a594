#!/usr/bin/env bash
# Sets the example up on an empty, temporary MySQL server, and runs aftersave and the shop until it is interrupted.
# `make php-shop` provides that server. Usage: run.sh AFTERSAVE_BINARY
set -euo pipefail
aftersave=$(realpath "$1")
cd "$(dirname "$0")"

shop_address=${SHOP_ADDR:-127.0.0.1:8000}
export AFTERSAVE_LISTEN=${AFTERSAVE_LISTEN:-127.0.0.1:8080}
export AFTERSAVE_SERVER=http://$AFTERSAVE_LISTEN
export AFTERSAVE_TOKEN=${AFTERSAVE_TOKEN:-example-token-0123456789}
export SHOP_MYSQL_ADDR=$AFTERSAVE_TEST_MYSQL_ADDR

work_directory=$(mktemp -d)
process_ids=()
clean_up() {
  kill ${process_ids[@]+"${process_ids[@]}"} 2>/dev/null || true
  wait
  rm -rf "$work_directory"
}
trap clean_up EXIT
trap 'exit 0' INT TERM

export SHOP_PHOTO_DIR=$work_directory/photos
mkdir "$SHOP_PHOTO_DIR"
cp ../../testdata/mug.jpg "$SHOP_PHOTO_DIR"

export AFTERSAVE_DATA=$work_directory/data
export AFTERSAVE_MYSQL="aftersave:aftersave-example@tcp($SHOP_MYSQL_ADDR)/aftersave"
export AFTERSAVE_SOURCE_VIEW=shop.catalog
export AFTERSAVE_SOURCE_IMAGE_DIR=$SHOP_PHOTO_DIR
export AFTERSAVE_PIPELINE=$PWD/hooks/pipeline.toml
export SHOP_URL=http://$shop_address
HOOK_SECRET=whsec_$(head -c 32 /dev/urandom | base64)
export HOOK_SECRET

run_as_root() {
  cat "$@" | mariadb --no-defaults --user root --host "${SHOP_MYSQL_ADDR%:*}" --port "${SHOP_MYSQL_ADDR#*:}"
}
run_as_root sql/1-tables.sql hooks/tables.sql sql/2-view.sql sql/3-aftersave-grants.sql
"$aftersave" source validate # This also creates aftersave's tables.
run_as_root sql/4-shop-grants.sql sql/5-triggers.sql

"$aftersave" serve &
process_ids+=($!)
php -q -d upload_max_filesize=50M -d post_max_size=200M -S "$shop_address" &
process_ids+=($!)

echo "The shop's admin: http://$shop_address"
echo "aftersave's admin: $AFTERSAVE_SERVER/admin, with the token $AFTERSAVE_TOKEN"
echo "SQL: mariadb -u root -h ${SHOP_MYSQL_ADDR%:*} -P ${SHOP_MYSQL_ADDR#*:} shop"
# The script ends when either process does.
while kill -0 "${process_ids[0]}" 2>/dev/null && kill -0 "${process_ids[1]}" 2>/dev/null; do
  sleep 0.5
done
exit 1
