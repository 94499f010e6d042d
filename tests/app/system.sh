#!/bin/bash
# system.sh DIR amd64|arm64: build Android's /system in DIR/system, from Debian's mksh and toybox.
# As on Android, toybox finds its loader and libraries beneath /system, and needs no /lib.
# For Debian 12 with patchelf. Packages are unpacked, not installed, from the mirror that apt uses.
set -euo pipefail
mkdir -p "$1" && cd "$1"
dir=$PWD arch=$2

# shellcheck disable=SC2016 # apt expands these.
mirror=$(apt-get indextargets --no-release-info --format '$(SITE) $(RELEASE)' | awk '$2 == "bookworm" && !seen++ { print $1 }')
mkdir -p apt/lists/partial apt/cache debs system/{bin,etc,lib64}
echo "deb [arch=$arch] $mirror bookworm main" >apt/sources.list
apt=(apt-get -qq -o "Dir::Etc::sourcelist=$dir/apt/sources.list" -o Dir::Etc::sourceparts=-
  -o "Dir::State::lists=$dir/apt/lists" -o "Dir::Cache=$dir/apt/cache" -o "APT::Sandbox::User=$(id -un)"
  -o "Dir::State::status=$dir/apt/status" -o "APT::Architecture=$arch" -o "APT::Architectures::=$arch")
: >apt/status
"${apt[@]}" update
(cd debs && "${apt[@]}" download toybox mksh libc6 libcrypt1)
for deb in debs/*.deb; do dpkg-deb -x "$deb" unpacked; done

cp -L unpacked/usr/lib/*-linux-musl/bin/mksh system/bin/sh
cp unpacked/bin/toybox system/bin/
cp -L unpacked/lib/*-linux-gnu/ld-linux-*.so.? system/bin/linker64
cp -L unpacked/lib/*-linux-gnu/{libc.so.6,libm.so.6,libcrypt.so.1,libresolv.so.2} system/lib64/
patchelf --set-interpreter /system/bin/linker64 --force-rpath --set-rpath /system/lib64 system/bin/toybox
for tool in basename cat chmod cp cut date dirname echo env false find grep head id kill ln ls mkdir \
  mktemp mv printenv ps pwd readlink realpath rm sed sleep sort stat tail touch true uname wc which whoami xargs; do
  ln -sf toybox "system/bin/$tool"
done
rm -rf apt debs unpacked
