// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A probe's program, started and ended as the Supervisor does it. Its output and status go to jnipack. */
final class ProbeProgram {
    private static final char STDOUT = '1';
    private static final char STDERR = '2';
    private static final char EXIT = 'X';
    /** How long a stream may stay open after the family's end. */
    private static final long DRAIN_MILLIS = 1000;

    private final ProcessFamily family = new ProcessFamily("probe");
    private final long graceMillis;
    private final Process process;
    private final List<Thread> senders = new ArrayList<>();
    /** A program that does not read must not hold up the request to stop it. */
    private final ExecutorService input = Executors.newSingleThreadExecutor();

    ProbeProgram(ProcessBuilder command, long graceMillis, ProbeConnection host) throws IOException {
        this.graceMillis = graceMillis;
        process = family.start(command, graceMillis, false);
        senders.add(ProbeConnection.inBackground(() -> pass(process.getInputStream(), STDOUT, host)));
        senders.add(ProbeConnection.inBackground(() -> pass(process.getErrorStream(), STDERR, host)));
        senders.add(ProbeConnection.inBackground(() -> host.send(EXIT, new byte[] {(byte) process.waitFor()})));
    }

    private static void pass(InputStream stream, char letter, ProbeConnection host) throws IOException {
        byte[] buffer = new byte[64 << 10];
        for (int length; (length = stream.read(buffer)) >= 0; ) {
            host.send(letter, Arrays.copyOf(buffer, length));
        }
    }

    void write(byte[] bytes) {
        input.execute(ProbeConnection.untilClosed(() -> {
            process.getOutputStream().write(bytes);
            process.getOutputStream().flush();
        }));
    }

    void closeInput() {
        input.execute(ProbeConnection.untilClosed(process.getOutputStream()::close));
    }

    /** Ends it with all that it started. Returns whether something outlived the grace period. */
    boolean stop() throws IOException, InterruptedException {
        long begun = System.nanoTime();
        try {
            family.end(graceMillis);
        } finally {
            input.shutdown();
        }
        boolean wasKilled = Supervisor.millisSince(begun) >= graceMillis;
        for (Thread sender : senders) {
            sender.join(DRAIN_MILLIS);
        }
        return wasKilled;
    }
}
