// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import android.app.Activity;
import android.content.res.Configuration;
import android.graphics.Color;
import android.graphics.Insets;
import android.graphics.drawable.ColorDrawable;
import android.os.Build;
import android.view.View;
import android.view.Window;
import android.view.WindowInsets;
import android.view.WindowInsetsController;

/** The activity's colours, and its distance from the system's bars and the keyboard. */
final class AppWindow {
    private AppWindow() {}

    /** A page's {@code prefers-color-scheme} follows the activity's theme. Returns the background's colour. */
    @SuppressWarnings("deprecation")
    static int paint(Activity activity, boolean isAlwaysDark) {
        int night = activity.getResources().getConfiguration().uiMode & Configuration.UI_MODE_NIGHT_MASK;
        boolean isDark = isAlwaysDark || night == Configuration.UI_MODE_NIGHT_YES;
        activity.setTheme(isDark
                ? android.R.style.Theme_DeviceDefault_NoActionBar
                : android.R.style.Theme_DeviceDefault_Light_NoActionBar);
        int background = isDark ? Color.BLACK : Color.WHITE;
        Window window = activity.getWindow();
        window.setBackgroundDrawable(new ColorDrawable(background));
        if (Build.VERSION.SDK_INT >= 30) {
            // Android 15 ignores these two, and shows the window's background.
            window.setStatusBarColor(background);
            window.setNavigationBarColor(background);
            int light = WindowInsetsController.APPEARANCE_LIGHT_STATUS_BARS
                    | WindowInsetsController.APPEARANCE_LIGHT_NAVIGATION_BARS;
            // A window has its controller only once it has its outermost view.
            window.getDecorView();
            window.getInsetsController().setSystemBarsAppearance(isDark ? 0 : light, light);
        }
        return background;
    }

    /** Android 15 draws an app under the bars and the keyboard. Before Android 11, the window itself is resized. */
    @SuppressWarnings("deprecation")
    static void keepClear(Window window, View content) {
        if (Build.VERSION.SDK_INT >= 30) {
            window.setDecorFitsSystemWindows(false);
            content.setOnApplyWindowInsetsListener((view, insets) -> {
                Insets covered = insets.getInsets(
                        WindowInsets.Type.systemBars() | WindowInsets.Type.displayCutout() | WindowInsets.Type.ime());
                view.setPadding(covered.left, covered.top, covered.right, covered.bottom);
                return WindowInsets.CONSUMED;
            });
        }
    }
}
