// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** The app's program, from its unpacking to its end. It tells each change of state, on a thread of its own. */
final class AppProgram {
    /** What differs between Android and a desktop JVM. */
    interface Host extends Launcher.Assets {
        Relay.Connection connect(Path socket) throws IOException;

        void log(String line);

        void changed(AppState state);

        /** The user asked for it in the terminal's page, on whose thread this is called. */
        void startAgain();
    }

    /** A running program, as one kind of view needs it. */
    interface Run {
        /** The same object for as long as nothing changes. */
        AppState look();

        void stop();
    }

    /** One thread for all, so that a launch has let go of its port before the next one begins. */
    private static final ScheduledExecutorService THREAD = Executors.newSingleThreadScheduledExecutor(task -> {
        Thread thread = new Thread(task, "jnipack-app");
        thread.setDaemon(true);
        return thread;
    });
    private static final long STARTING_POLL_MILLIS = 100;
    private static final long READY_POLL_MILLIS = 500;

    private final Host host;
    private volatile boolean isStopped;
    private Run run;
    private AppState told = AppState.STOPPED;

    /** Returns at once. */
    AppProgram(AppSettings settings, File libraries, File privateDir, Host host) {
        this.host = host;
        THREAD.execute(() -> start(settings, libraries, privateDir));
    }

    /** Returns at once. Leave the program's page first, since this frees the relay's port. */
    void stop() {
        isStopped = true;
        THREAD.execute(() -> {
            if (run != null) {
                run.stop();
            }
        });
    }

    private void start(AppSettings settings, File libraries, File privateDir) {
        try {
            tell(new AppState(AppState.Phase.STARTING, "Preparing its files\u2026", ""));
            AppLaunch launch = new AppLaunch(settings, libraries, privateDir, host);
            // A missing program or a full disk is no reason for the supervisor's restarts.
            launch.command();
            for (Conflict conflict : launch.launcher.conflicts()) {
                host.log("both the program and an update changed a file: " + conflict);
            }
            if (!isStopped) {
                run = settings.isTerminal ? new AppTerminal(launch, host::startAgain) : new AppServer(launch, host);
                watch();
            }
        } catch (IOException | RuntimeException cause) {
            tell(AppState.cannotStart(cause));
            host.log(told.output);
        }
    }

    private void watch() {
        if (!isStopped && !told.isOver()) {
            tell(run.look());
            long pause = told.phase == AppState.Phase.READY ? READY_POLL_MILLIS : STARTING_POLL_MILLIS;
            THREAD.schedule(this::watch, pause, TimeUnit.MILLISECONDS);
        }
    }

    private void tell(AppState state) {
        if (state != told && !isStopped) {
            if (!state.message.equals(told.message)) {
                host.log("state: " + state.message);
            }
            host.changed(state);
        }
        told = state;
    }
}
