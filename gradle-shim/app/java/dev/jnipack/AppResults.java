// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import android.app.Activity;
import android.content.ActivityNotFoundException;
import android.content.Intent;
import android.widget.Toast;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** Other apps' screens that the activity waits for, such as a file picker. */
final class AppResults {
    /** Shared by all activities, so that none takes the answer to an earlier one's question for its own. */
    private static int lastRequest;

    private final Activity activity;
    private final Map<Integer, Consumer<Intent>> waiting = new HashMap<>();

    AppResults(Activity activity) {
        this.activity = activity;
    }

    /** @param then gets the answer, or null if there is none */
    void ask(Intent question, Consumer<Intent> then) {
        try {
            activity.startActivityForResult(question, ++lastRequest);
            waiting.put(lastRequest, then);
        } catch (ActivityNotFoundException none) {
            Toast.makeText(activity, "No app on this device can do that", Toast.LENGTH_LONG).show();
            then.accept(null);
        }
    }

    void answered(int request, int result, Intent answer) {
        Consumer<Intent> then = waiting.remove(request);
        if (then != null) {
            then.accept(result == Activity.RESULT_OK ? answer : null);
        } else if (result == Activity.RESULT_OK) {
            Toast.makeText(activity, "Android closed the page meanwhile. Please try again.", Toast.LENGTH_LONG).show();
        }
    }
}
