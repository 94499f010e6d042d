// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import android.app.Notification;
import android.app.NotificationChannel;
import android.app.NotificationManager;
import android.app.PendingIntent;
import android.content.Context;
import android.content.Intent;
import android.graphics.drawable.Icon;
import android.os.Build;

/** The service's notification, and the one that a failure leaves behind. */
final class AppNotification {
    /** Unlike the small numbers that an app's own notifications tend to have. */
    static final int RUNNING = 0x6a6e6901;
    private static final int FAILED = RUNNING + 1;
    private static final String CHANNEL = "jnipack";

    private final Context context;
    private final NotificationManager manager;

    AppNotification(Context context) {
        this.context = context;
        manager = context.getSystemService(NotificationManager.class);
        NotificationChannel channel = new NotificationChannel(CHANNEL, "Program", NotificationManager.IMPORTANCE_LOW);
        channel.setShowBadge(false);
        manager.createNotificationChannel(channel);
    }

    Notification running(AppState state) {
        Intent stop = new Intent(AppService.STOP, null, context, AppService.class);
        PendingIntent onStop = PendingIntent.getService(context, 0, stop, PendingIntent.FLAG_IMMUTABLE);
        Notification.Builder builder = about(state, android.R.drawable.ic_media_play).setOngoing(true)
                .addAction(new Notification.Action.Builder((Icon) null, "Stop", onStop).build());
        if (Build.VERSION.SDK_INT >= 31) {
            builder.setForegroundServiceBehavior(Notification.FOREGROUND_SERVICE_IMMEDIATE);
        }
        return builder.build();
    }

    void show(AppState state) {
        if (!state.isOver()) {
            manager.notify(RUNNING, running(state));
        } else if (state.phase == AppState.Phase.FAILED) {
            manager.notify(FAILED, about(state, android.R.drawable.stat_notify_error).setAutoCancel(true).build());
        }
    }

    void forgetFailure() {
        manager.cancel(FAILED);
    }

    /** The icon is one of Android's, since the app's adaptive one would crash the status bar of Android 8.0. */
    private Notification.Builder about(AppState state, int icon) {
        Notification.Builder builder = new Notification.Builder(context, CHANNEL).setSmallIcon(icon)
                .setContentTitle(context.getApplicationInfo().loadLabel(context.getPackageManager()))
                .setContentText(state.message).setOnlyAlertOnce(true);
        Intent open = new Intent(context, AppActivity.class)
                .addFlags(Intent.FLAG_ACTIVITY_NEW_TASK | Intent.FLAG_ACTIVITY_CLEAR_TOP
                        | Intent.FLAG_ACTIVITY_SINGLE_TOP);
        if (open.resolveActivityInfo(context.getPackageManager(), 0) == null) {
            // An app with screens of its own may declare the service alone.
            open = context.getPackageManager().getLaunchIntentForPackage(context.getPackageName());
        }
        return open == null
                ? builder
                : builder.setContentIntent(PendingIntent.getActivity(context, 0, open, PendingIntent.FLAG_IMMUTABLE));
    }
}
