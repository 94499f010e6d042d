#!/bin/bash
# device.sh DIR STATE: a real adbd that executes arm64 programs through qemu, and an adb server that
# is connected to it. DIR comes from setup.sh; STATE/data is the device's /data. It prints "ready",
# and all of it ends when stdin closes. Clients join with `nsenter --user --net --target PID`.
#
# The device has its own network namespace, so nothing reaches its loopback without `adb forward`.
# Needs adb, qemu-user-static, iproute2, coreutils 8.31 and Linux 6.7 or later; root is not needed.
set -e
[[ ${IN_TESTBED:-} ]] || IN_TESTBED=1 exec unshare -Urmnpf --mount-proc --kill-child bash "$0" "$@"
here=$(cd "$(dirname "$0")" && pwd) dir=$1 state=$2
root=$dir/root PATH=$PATH:/usr/sbin:/sbin
mkdir -p "$state"/{binfmt,home,stand-ins,data/local/tmp,data/cacerts}
install -m 755 "$here"/bin/* "$state/stand-ins"
ulimit -c 0

mount -t binfmt_misc none "$state/binfmt"
magic='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
printf '%s' ":arm64:M::$magic:$mask:$(command -v qemu-aarch64-static):F" >"$state/binfmt/register"

mount --bind "$root" "$root"
mount --bind "$state/data" "$root/data"
mkdir -p "$root/system/etc/security/cacerts"
mount --bind "$state/data/cacerts" "$root/system/etc/security/cacerts"
mount --bind "$state/stand-ins" "$root/system/stand-ins"
mount -t tmpfs -o mode=755 none "$root/dev"
for node in null zero random urandom tty; do
  touch "$root/dev/$node" && mount --bind "/dev/$node" "$root/dev/$node"
done
mkdir "$root/dev/pts" && mount -t devpts -o newinstance,ptmxmode=666 none "$root/dev/pts"
ln -s pts/ptmx "$root/dev/ptmx"
ln -s /proc/self/fd "$root/dev/fd"
mount -t proc none "$root/proc"
mount -o remount,bind,ro "$root"

touch "$state/net"
unshare --net="$state/net" ip link set lo up
on_device=("$(command -v nsenter)" --net="$state/net")
ip link set lo up
ip link add name client type veth peer name phone netns "$state/net"
ip address add 192.0.2.1/30 dev client
ip link set client up
"${on_device[@]}" ip address add 192.0.2.2/30 dev phone
"${on_device[@]}" ip link set phone up

# adbd has no authentication and also binds vsock, which a network namespace may not confine.
# An ignored signal, such as SIGHUP under nohup, is inherited, and a shell cannot trap it.
env -i --default-signal PATH=/system/bin:/system/stand-ins ADBD_PORT=7555 "${on_device[@]}" "$dir/novsock" \
  "$(command -v unshare)" --map-user=2000 --map-group=2000 --root="$root" /system/bin/adbd \
  </dev/null >"$state/adbd.log" 2>&1 &
for _ in $(seq 400); do "${on_device[@]}" ss -ltn | grep -q :7555 && break; sleep 0.05; done

HOME=$state/home TMPDIR=$state adb start-server </dev/null >/dev/null 2>&1
adb connect 192.0.2.2:7555 >/dev/null
timeout 20 adb wait-for-device </dev/null
echo ready
read -r _ || true
