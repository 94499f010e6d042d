// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import android.content.Context;
import android.graphics.Typeface;
import android.view.Gravity;
import android.view.View;
import android.widget.Button;
import android.widget.LinearLayout;
import android.widget.ProgressBar;
import android.widget.ScrollView;
import android.widget.TextView;

/** What the screen shows in place of the program: progress, or what went wrong and a button. */
final class AppPanel extends LinearLayout {
    private final ProgressBar progress;
    private final TextView message;
    private final ScrollView scroll;
    private final TextView output;
    private final Button button;

    AppPanel(Context context, String name) {
        super(context);
        int gap = Math.round(16 * getResources().getDisplayMetrics().density);
        setOrientation(VERTICAL);
        setGravity(Gravity.CENTER);
        setPadding(gap, gap, gap, gap);
        // A tap must not reach the page beneath.
        setClickable(true);

        TextView title = new TextView(context);
        title.setTextAppearance(android.R.style.TextAppearance_DeviceDefault_Large);
        title.setGravity(Gravity.CENTER);
        title.setText(name);
        message = new TextView(context);
        message.setTextAppearance(android.R.style.TextAppearance_DeviceDefault_Medium);
        message.setGravity(Gravity.CENTER);
        message.setPadding(0, gap, 0, gap);
        message.setAccessibilityLiveRegion(ACCESSIBILITY_LIVE_REGION_POLITE);
        progress = new ProgressBar(context);
        output = new TextView(context);
        output.setTypeface(Typeface.MONOSPACE);
        output.setTextSize(12);
        output.setTextIsSelectable(true);
        scroll = new ScrollView(context);
        scroll.addView(output);
        button = new Button(context);

        for (View part : new View[] {title, message, progress}) {
            addView(part, new LayoutParams(LayoutParams.WRAP_CONTENT, LayoutParams.WRAP_CONTENT));
        }
        addView(scroll, new LayoutParams(LayoutParams.MATCH_PARENT, 0, 1));
        addView(button, new LayoutParams(LayoutParams.WRAP_CONTENT, LayoutParams.WRAP_CONTENT));
    }

    void showProgress(String text) {
        show(text, "", null, null);
    }

    /** @param action null for progress in place of the button */
    void show(String text, String details, String action, Runnable onTap) {
        setVisibility(VISIBLE);
        if (!text.contentEquals(message.getText())) {
            message.setText(text);
        }
        if (!details.contentEquals(output.getText())) {
            output.setText(details);
            // The cause is usually in the last lines.
            scroll.post(() -> scroll.scrollTo(0, output.getHeight()));
        }
        scroll.setVisibility(details.isEmpty() ? GONE : VISIBLE);
        progress.setVisibility(action == null ? VISIBLE : GONE);
        button.setVisibility(action == null ? GONE : VISIBLE);
        button.setText(action);
        button.setOnClickListener(tapped -> onTap.run());
    }
}
