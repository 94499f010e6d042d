// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.IOException;

/** What the program is doing, in words for the screen, the notification and the log. */
final class AppState {
    enum Phase {
        /** Unpacking or starting. */
        STARTING,
        /** Something is wrong, but the program may yet come up. */
        TROUBLED,
        READY,
        FAILED,
        /** It exited with status 0. */
        ENDED,
        STOPPED
    }

    static final AppState STOPPED = new AppState(Phase.STOPPED, "Stopped", "");

    final Phase phase;
    final String message;
    /** The program's last output, or nothing. */
    final String output;
    /** Only while a server is ready. */
    final Relay relay;
    /** Once a terminal's program has started. It shows the program's end itself. */
    final TerminalSession terminal;

    AppState(Phase phase, String message, String output) {
        this(phase, message, output, null, null);
    }

    private AppState(Phase phase, String message, String output, Relay relay, TerminalSession terminal) {
        this.phase = phase;
        this.message = message;
        this.output = output;
        this.relay = relay;
        this.terminal = terminal;
    }

    static AppState serving(Relay relay) {
        return new AppState(Phase.READY, "Running", "", relay, null);
    }

    static AppState onTerminal(Phase phase, String message, TerminalSession terminal) {
        return new AppState(phase, message, "", null, terminal);
    }

    static AppState cannotStart(Exception cause) {
        // The message of most of Java's own exceptions is only a path or a number.
        String reason = cause.getClass() == IOException.class ? cause.getMessage() : cause.toString();
        return new AppState(Phase.FAILED, "Cannot start", reason);
    }

    static String exit(int status) {
        return "The program exited with status " + status + "."
                + (status == 137 ? " Android may have killed it, for its memory or its many processes." : "");
    }

    boolean isOver() {
        return phase == Phase.FAILED || phase == Phase.ENDED || phase == Phase.STOPPED;
    }
}
