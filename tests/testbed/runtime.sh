#!/bin/bash
# runtime.sh DIR: make DIR/runtime, the JVM and classes that bin/am-probe-app expects in the device's /data.
# It also holds a debug key, for the tests to sign with.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd) runtime=$1/runtime
shim=$here/../../gradle-shim
jdk=/usr/lib/jvm/default-java
rm -rf "$runtime"
"$jdk/bin/jlink" --add-modules java.base,java.logging --output "$runtime"
cp -L --remove-destination "$jdk/lib/security/cacerts" "$runtime/lib/security/"
"$jdk/bin/javac" --release 8 -d "$runtime/classes" -sourcepath "$shim/java:$shim/app/java" "$here/Instrumented.java"
gcc -O2 -Wall -Wextra -Werror -shared -fPIC -o "$runtime/app_children.so" "$here/app_children.c"
cp "$here/../../xtask/src/probe/confine/confine-x86_64" "$runtime/confine"
chmod +x "$runtime/confine"
"$jdk/bin/keytool" -genkeypair -keystore "$runtime/debug.keystore" -storepass android -alias androiddebugkey \
  -keyalg RSA -dname "CN=Android Debug"
