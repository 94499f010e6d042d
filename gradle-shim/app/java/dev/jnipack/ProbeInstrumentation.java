// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import android.app.Activity;
import android.app.Instrumentation;
import android.content.Context;
import android.os.Bundle;
import java.io.File;
import java.io.IOException;

/** Runs a {@link ProbeAgent} in the app's process, for {@code jnipack verify-device --as-app}. */
public class ProbeInstrumentation extends Instrumentation {
    @Override
    public void onCreate(Bundle arguments) {
        start();
    }

    @Override
    public void onStart() {
        Context app = getTargetContext();
        File libraries = new File(app.getApplicationInfo().nativeLibraryDir);
        try {
            new ProbeAgent(libraries, app.getNoBackupFilesDir(), app.getAssets()::open)
                    .serve(address -> sendStatus(0, bundleOf(ProbeAgent.ADDRESS_KEY, address)));
            finish(Activity.RESULT_OK, new Bundle());
        } catch (IOException | InterruptedException failure) {
            // Android reports a crash under the same key.
            finish(Activity.RESULT_CANCELED, bundleOf("shortMsg", failure.toString()));
        }
    }

    private static Bundle bundleOf(String key, String value) {
        Bundle bundle = new Bundle();
        bundle.putString(key, value);
        return bundle;
    }
}
