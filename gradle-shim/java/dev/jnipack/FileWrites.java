// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.Phaser;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Creates small files on other threads, since the kernel's work for each outweighs reading and hashing it. */
final class FileWrites {
    /** The largest file to hold in memory, and about the most that one batch holds. */
    static final int SMALL = 128 << 10;
    private static final int MOST_IN_BATCH = 64;
    private static final int THREADS = Math.max(1, Math.min(Runtime.getRuntime().availableProcessors() - 1, 3));

    /** With a full queue the caller writes, which bounds the memory. Idle threads end. */
    private final Executor threads = new ThreadPoolExecutor(0, THREADS, 100, TimeUnit.MILLISECONDS,
            new ArrayBlockingQueue<>(2 * THREADS), new ThreadPoolExecutor.CallerRunsPolicy());
    private final Phaser unfinished = new Phaser(1);
    private List<Write> batch = new ArrayList<>();
    private int batchSize;
    private volatile Throwable failure;

    private interface Write {
        void run() throws IOException;
    }

    static void write(File file, Disk.Writing bytes, boolean isExecutable, long millis) throws IOException {
        try (OutputStream output = new FileOutputStream(file)) {
            bytes.to(output);
        }
        if (isExecutable && !file.setExecutable(true)) {
            throw new IOException("cannot make " + file + " executable");
        }
        Disk.setTime(file, millis);
    }

    void writeLater(File file, byte[] bytes, boolean isExecutable, long millis) throws IOException {
        batch.add(() -> write(file, output -> output.write(bytes), isExecutable, millis));
        batchSize += bytes.length;
        if (batchSize >= SMALL || batch.size() == MOST_IN_BATCH) {
            send();
            requireSuccess();
        }
    }

    private void send() {
        List<Write> writes = batch;
        batch = new ArrayList<>();
        batchSize = 0;
        if (writes.isEmpty()) {
            return;
        }
        unfinished.register();
        threads.execute(() -> {
            try {
                for (Write write : writes) {
                    write.run();
                }
            } catch (IOException | RuntimeException | Error cause) {
                failure = cause;
            } finally {
                unfinished.arriveAndDeregister();
            }
        });
    }

    /** Returns once every file is written. */
    void finish() throws IOException {
        send();
        unfinished.arriveAndAwaitAdvance();
        requireSuccess();
    }

    /** Returns once nothing more will be written. */
    void cancel() {
        batch.clear();
        unfinished.arriveAndAwaitAdvance();
        failure = null;
    }

    private void requireSuccess() throws IOException {
        if (failure != null) {
            throw new IOException(failure.getMessage(), failure);
        }
    }
}
