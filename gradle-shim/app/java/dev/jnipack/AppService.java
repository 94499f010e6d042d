// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import android.app.Service;
import android.content.Context;
import android.content.Intent;
import android.net.wifi.WifiManager;
import android.os.Handler;
import android.os.IBinder;
import android.os.Looper;
import android.os.PowerManager;
import android.util.Log;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * Runs the program of the manifest's {@code [app]} table. Declare it unexported, with the foreground service type
 * {@code specialUse}, in the same process as {@link AppActivity}. Call its methods on the main thread.
 */
public final class AppService extends Service {
    static final String TAG = "jnipack";
    static final String STOP = "dev.jnipack.STOP";
    private static final String RESTART = "dev.jnipack.RESTART";

    /** Each is called on the main thread after {@link #state} has changed. */
    static final List<Runnable> WATCHERS = new CopyOnWriteArrayList<>();
    /** It outlives the service, so that a failure can be read later. */
    private static AppState state = AppState.STOPPED;

    private final Handler main = new Handler(Looper.getMainLooper());
    private final List<Runnable> lockReleases = new ArrayList<>();
    private AppNotification notification;
    private Launch launch;
    private int lastStartId;

    /** Starts the program unless it runs. Android allows that only while the app is on the screen. */
    public static void start(Context context) {
        send(context, null);
    }

    public static void restart(Context context) {
        send(context, RESTART);
    }

    /** Ends the program and all that it started. */
    public static void stop(Context context) {
        if (!state.isOver()) {
            send(context, STOP);
        }
    }

    static AppState state() {
        return state;
    }

    private static void send(Context context, String action) {
        try {
            context.startForegroundService(new Intent(action, null, context, AppService.class));
        } catch (IllegalStateException | SecurityException refused) {
            Log.w(TAG, "Android refused the service", refused);
            if (state.isOver()) {
                publish(AppState.cannotStart(refused));
            }
            return;
        }
        if (state.isOver()) {
            publish(new AppState(AppState.Phase.STARTING, "Starting\u2026", ""));
        }
    }

    private static void publish(AppState next) {
        state = next;
        WATCHERS.forEach(Runnable::run);
    }

    @Override
    public void onCreate() {
        notification = new AppNotification(this);
    }

    @Override
    public int onStartCommand(Intent intent, int flags, int startId) {
        lastStartId = startId;
        String action = intent == null ? null : intent.getAction();
        try {
            // Android kills an app that was asked for a foreground service and gives none, even to stop at once.
            startForeground(AppNotification.RUNNING, notification.running(state));
            if (STOP.equals(action)) {
                Log.i(TAG, "state: " + AppState.STOPPED.message);
                change(AppState.STOPPED);
            } else if (launch == null || RESTART.equals(action)) {
                publish(new AppState(AppState.Phase.STARTING, "Starting\u2026", ""));
                begin();
            }
        } catch (IOException | RuntimeException cause) {
            Log.e(TAG, "state: Cannot start", cause);
            change(AppState.cannotStart(cause));
        }
        return START_NOT_STICKY;
    }

    @Override
    public void onDestroy() {
        if (launch != null) {
            publish(AppState.STOPPED);
            end();
        }
    }

    @Override
    public IBinder onBind(Intent intent) {
        return null;
    }

    private void begin() throws IOException {
        end();
        notification.forgetFailure();
        AppSettings settings = AppSettings.read(getAssets()::open);
        if (settings.wakeLock) {
            PowerManager.WakeLock lock =
                    getSystemService(PowerManager.class).newWakeLock(PowerManager.PARTIAL_WAKE_LOCK, "jnipack:program");
            lock.acquire();
            lockReleases.add(lock::release);
        }
        // Without this lock, Wi-Fi drops the broadcasts by which programs find each other.
        WifiManager wifi = settings.lan ? getApplicationContext().getSystemService(WifiManager.class) : null;
        if (wifi != null) {
            WifiManager.MulticastLock lock = wifi.createMulticastLock(TAG);
            lock.acquire();
            lockReleases.add(lock::release);
        }
        launch = new Launch(settings);
    }

    private void end() {
        if (launch != null) {
            launch.program.stop();
            launch = null;
        }
        lockReleases.forEach(Runnable::run);
        lockReleases.clear();
    }

    /** The screen hears first, so that it has left the page before the relay closes. */
    private void change(AppState next) {
        boolean isNews = !next.message.equals(state.message);
        publish(next);
        if (next.isOver()) {
            end();
            stopForeground(STOP_FOREGROUND_REMOVE);
            stopSelf(lastStartId);
        }
        if (isNews) {
            notification.show(next);
        }
    }

    private final class Launch implements AppProgram.Host {
        final AppProgram program;

        Launch(AppSettings settings) {
            File libraries = new File(getApplicationInfo().nativeLibraryDir);
            program = new AppProgram(settings, libraries, new File(getNoBackupFilesDir(), "jnipack"), this);
        }

        @Override
        public InputStream open(String name) throws IOException {
            return getAssets().open(name);
        }

        @Override
        public Relay.Connection connect(Path socket) throws IOException {
            return new LocalConnection(socket);
        }

        @Override
        public void log(String line) {
            Log.i(TAG, line);
        }

        @Override
        public void startAgain() {
            restart(getApplicationContext());
        }

        @Override
        public void changed(AppState next) {
            main.post(() -> {
                if (launch == this) {
                    change(next);
                }
            });
        }
    }
}
