#!/bin/bash
# starter.sh ROOT LIBS: add what starter.toml uses to a Debian root. LIBS is the default bundle's.
set -euo pipefail
loops=$(realpath "$(dirname "$0")/starter.c") libs=$(realpath "$2")
cd "$1"

gcc -O2 -Wall -Wextra -Werror "$loops" -o usr/bin/loop
gcc -O2 -static "$loops" -o usr/bin/loop-static
install "$libs/librg.so" usr/bin/rg
install "$libs/libopencode.so" usr/bin/opencode
install "$libs/libldmusl.so" usr/lib/ld-musl-x86_64.so.1
install -D "$libs/libstdcxx.so" usr/lib/musl/libstdc++.so.6
install "$libs/libgcc_s.so" usr/lib/musl/libgcc_s.so.1
install "$libs/libgcc_s.so" usr/lib/musl/libgcc_s-0cd532bd.so.1
PYTHONHOME=$PWD/usr usr/lib64/ld-linux-x86-64.so.2 --library-path usr/lib/x86_64-linux-gnu usr/bin/python3 \
  -m compileall -q usr/lib/python3.13

# 10,000 files of 2 KB in 100 folders, one of them changed since the commit.
mkdir -p home/app/files/{0..99} && cd home/app/files
awk 'BEGIN { for (n = 0; n < 10000; n++) {
  file = n % 100 "/" n ".txt"
  for (line = 0; line < 60; line++) printf "let value = compute(%05d, limit);   \n", n >file
  close(file)
} }'
# An index as new as its files makes git read them all again.
find . -type f -exec touch -d yesterday {} +
tar -cf ../files.tar ./?
git init -q && git config core.checkStat minimal && git config core.trustCtime false
git add . && git -c gc.auto=0 -c user.name=bench -c user.email= commit -qm files && git repack -adq
echo needle >>7/7.txt

# shellcheck disable=SC2016 # make expands these.
printf 'MAKEFLAGS += -r\nall: $(wildcard */*.txt)\n\t@echo $(words $^)\n' >../Makefile
{
  echo 'pragma synchronous = off; create table t(n);'
  seq -f 'insert into t values (%g);' 2000
  echo 'select count(*) from t;'
} >../inserts.sql
