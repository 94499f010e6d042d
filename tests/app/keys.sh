#!/bin/bash
# keys.sh DIR: two certificates for model.jnipack.test, and a JVM trust store with the first one's authority.
set -euo pipefail
mkdir -p "$1" && cd "$1"
new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650)
for name in trusted untrusted; do
  "${new[@]}" -subj "/CN=$name authority" -keyout "$name-ca.key" -out "$name-ca.pem"
  "${new[@]}" -subj /CN=model.jnipack.test -CA "$name-ca.pem" -CAkey "$name-ca.key" -keyout "$name.key" -out "$name.pem" \
    -addext subjectAltName=DNS:model.jnipack.test -addext basicConstraints=CA:FALSE
done
rm -f trust.p12
keytool -importcert -noprompt -file trusted-ca.pem -keystore trust.p12 -storepass unused
echo '127.0.0.7 model.jnipack.test' >hosts
