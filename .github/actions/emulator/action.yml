name: jnipack on Android's emulator
description: >-
  Boots one of Google's x86_64 images, runs the manifest's probes as an app, and starts the manifest's
  own app. It needs a Linux runner, and the jnipack action before it.

inputs:
  api-level:
    description: The image's API level.
    required: true
  page-size:
    description: 4096, or from API 35 also 16384.
    default: "4096"
  start-app:
    description: Whether to install and start the app. A manifest without an [app] table needs false.
    default: "true"

runs:
  using: composite
  steps:
    - name: Let the emulator use KVM
      shell: bash
      run: |
        echo 'KERNEL=="kvm", MODE="0666"' | sudo tee /etc/udev/rules.d/99-jnipack-kvm.rules
        sudo udevadm control --reload-rules
        sudo udevadm trigger --settle --name-match=kvm

    - uses: reactivecircus/android-emulator-runner@v2
      env:
        CHECK: ${{ github.action_path }}/check.sh
        RESULTS: ${{ runner.temp }}/jnipack-emulator
        PAGE_SIZE: ${{ inputs.page-size }}
        START_APP: ${{ inputs.start-app }}
      with:
        api-level: ${{ inputs.api-level }}
        target: ${{ inputs.page-size == '16384' && 'google_apis_ps16k' || 'google_apis' }}
        arch: x86_64
        profile: pixel_6
        ram-size: 4096M
        disk-size: 8G
        # Each line of a script gets a shell of its own, so the work is in a file.
        script: bash "$CHECK"

    - if: ${{ !cancelled() }}
      uses: actions/upload-artifact@v6
      with:
        name: android-${{ inputs.api-level }}-${{ inputs.page-size }}
        path: ${{ runner.temp }}/jnipack-emulator
