#!/bin/bash
# Runs the probes as an app on the attached device, and with START_APP=true starts the manifest's own app.
# The device must have pages of PAGE_SIZE. The results, the log and a screenshot go to the folder RESULTS.
set -uo pipefail
# A device that has only just booted is slow.
export JNIPACK_ADB_TIMEOUT=${JNIPACK_ADB_TIMEOUT:-120}
patience=${START_SECONDS:-180} steady=${STEADY_SECONDS:-15}
mkdir -p "$RESULTS"
status=0

fail() {
  echo "::error::$1"
  status=1
}

# What the app's service has logged of the program, oldest first.
states() {
  adb logcat -d -v raw -s jnipack | tr -d '\r' | sed -n 's/^state: //p'
}

check_app() {
  jnipack install --no-follow --json >"$RESULTS/install.json" || { fail "the app did not install and start"; return; }
  local id since=$SECONDS before
  id=$(jq -r .app.package "$RESULTS/install.json")
  until [[ $(states | tail -n 1) = Running ]] || ((SECONDS - since >= patience)); do sleep 1; done
  before=$(states)
  # The page draws meanwhile, and a program that dies after its start does so.
  sleep "$steady"
  if [[ ${before##*$'\n'} != Running ]]; then
    fail "the program is not running after $patience s"
  elif [[ $(states) != "$before" ]]; then
    fail "the program did not keep running"
  elif [[ -z $(adb shell -n pidof "$id") ]]; then
    fail "the app has no process left"
  fi
  adb exec-out screencap -p >"$RESULTS/screen.png"
  adb logcat -d -v raw -s jnipack AndroidRuntime | tail -n 100 | sed 's/^/| /'
}

found=$(adb shell -n getconf PAGESIZE | tr -d '\r')
[[ $found = "$PAGE_SIZE" ]] || fail "the device has pages of $found bytes, not $PAGE_SIZE"
adb logcat -G 16M
jnipack verify-device --as-app --clean --junit "$RESULTS/probes.xml" || fail "the probes did not pass"
[[ $START_APP != true ]] || check_app
adb logcat -d >"$RESULTS/logcat.txt"
exit $status
