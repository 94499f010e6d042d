// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import android.Manifest;
import android.app.Activity;
import android.app.AlertDialog;
import android.content.Intent;
import android.content.pm.PackageManager;
import android.net.Uri;
import android.os.Build;
import android.os.Environment;
import android.provider.Settings;
import java.util.ArrayList;
import java.util.List;

/** Asks for what the settings want. The program runs meanwhile, and whatever the answer is. */
final class AppPermissions {
    private static final String LOCAL_NETWORK = "android.permission.ACCESS_LOCAL_NETWORK";

    private final Activity activity;
    private final AppSettings settings;
    private final AppResults results;

    AppPermissions(Activity activity, AppSettings settings, AppResults results) {
        this.activity = activity;
        this.settings = settings;
        this.results = results;
    }

    void ask() {
        List<String> wanted = new ArrayList<>();
        if (Build.VERSION.SDK_INT >= 33) {
            wanted.add(Manifest.permission.POST_NOTIFICATIONS);
        }
        if (settings.storage && Build.VERSION.SDK_INT < 30) {
            wanted.add(Manifest.permission.READ_EXTERNAL_STORAGE);
            wanted.add(Manifest.permission.WRITE_EXTERNAL_STORAGE);
        }
        if (settings.lan && Build.VERSION.SDK_INT >= 37) {
            wanted.add(LOCAL_NETWORK);
        }
        wanted.removeIf(name -> activity.checkSelfPermission(name) == PackageManager.PERMISSION_GRANTED);
        if (wanted.isEmpty()) {
            askForAllFiles();
        } else {
            activity.requestPermissions(wanted.toArray(new String[0]), 0);
        }
    }

    void answered(String[] names, int[] answers) {
        boolean mattersToProgram = false;
        for (int index = 0; index < answers.length; index++) {
            mattersToProgram |= answers[index] == PackageManager.PERMISSION_GRANTED
                    && !names[index].equals(Manifest.permission.POST_NOTIFICATIONS);
        }
        if (mattersToProgram) {
            AppService.restart(activity);
        } else if (!AppService.state().isOver()) {
            // This posts the notification again, which Android may have dropped before.
            AppService.start(activity);
        }
        askForAllFiles();
    }

    /** Programs take paths, which from Android 11 needs a switch in the system's settings. */
    private void askForAllFiles() {
        if (Build.VERSION.SDK_INT >= 30 && settings.storage && !Environment.isExternalStorageManager()) {
            Intent page = new Intent(Settings.ACTION_MANAGE_APP_ALL_FILES_ACCESS_PERMISSION,
                    Uri.fromParts("package", activity.getPackageName(), null));
            new AlertDialog.Builder(activity).setTitle(settings.name)
                    .setMessage("To work with your files, this app needs access to all files.")
                    .setNegativeButton("Not now", null)
                    .setPositiveButton("Open settings", (dialog, button) -> results.ask(page, nothing -> {
                        if (Environment.isExternalStorageManager()) {
                            AppService.restart(activity);
                        }
                    }))
                    .show();
        }
    }
}
