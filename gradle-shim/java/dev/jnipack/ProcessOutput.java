// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Collection;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The start and the end of what a process prints. The start is kept for a line that says "ready". */
final class ProcessOutput {
    static final int KEPT_BYTES = 64 * 1024;
    private static final int EXCERPT_CHARS = 2000;

    private final ByteArrayOutputStream head = new ByteArrayOutputStream();
    private final byte[] tail = new byte[KEPT_BYTES];
    private final CountDownLatch ended = new CountDownLatch(1);
    private final Collection<Search> searches;
    private final Consumer<String> onLine;
    /** The unfinished line, or the end of a very long one. */
    private final byte[] line = new byte[KEPT_BYTES];
    private int lineLength;
    private boolean isLineCut;
    private int tailLength;

    /** One call of {@code awaitLine}. */
    static final class Search {
        private final Pattern pattern;
        private volatile MatchResult match;
        private volatile StackOverflowError failure;

        Search(Pattern pattern) {
            this.pattern = pattern;
        }

        /** The first match so far, or null. */
        MatchResult match() {
            if (failure != null) {
                throw failure;
            }
            return match;
        }

        /** A piece of a line may hold half a port number, so a match must not touch a cut end. */
        private void offer(String text, boolean lacksStart, boolean lacksEnd) {
            if (match != null || lacksStart && text.isEmpty()) {
                return;
            }
            Matcher matcher = pattern.matcher(text).useAnchoringBounds(false).useTransparentBounds(true);
            try {
                if (matcher.region(lacksStart ? 1 : 0, text.length()).find()
                        && !(lacksEnd && matcher.end() == text.length())) {
                    match = matcher.toMatchResult();
                }
            } catch (StackOverflowError tooDeep) {
                // The waiting thread gets it, since the reading thread must go on.
                failure = tooDeep;
            }
        }
    }

    /**
     * @param searches each gets every line that is printed while it is in this collection
     * @param onLine gets every line, or is null
     */
    ProcessOutput(Collection<Search> searches, Consumer<String> onLine) {
        this.searches = searches;
        this.onLine = onLine;
    }

    /** Reads on a thread of its own, so that the process never waits on a full pipe. */
    void follow(InputStream stream) {
        Thread reader = new Thread(() -> {
            byte[] chunk = new byte[8192];
            try (InputStream source = stream) {
                for (int length; (length = source.read(chunk)) >= 0; ) {
                    append(chunk, length);
                }
            } catch (IOException closed) {
                // Java closes the pipe when the process ends.
            } finally {
                reportLastLine();
                ended.countDown();
            }
        }, "jnipack-output");
        reader.setDaemon(true);
        reader.start();
    }

    /** Waits only briefly, since a descendant may hold the pipe open. */
    void awaitEnd() throws InterruptedException {
        ended.await(500, TimeUnit.MILLISECONDS);
    }

    /** False while some process holds the pipe open. */
    boolean hasEnded() {
        return ended.getCount() == 0;
    }

    private synchronized void append(byte[] chunk, int length) {
        for (int index = 0; index < length; index++) {
            if (chunk[index] == '\n') {
                lineLength -= lineLength > 0 && line[lineLength - 1] == '\r' ? 1 : 0;
                offerLine(false);
                lineLength = 0;
                isLineCut = false;
                continue;
            } else if (lineLength == line.length) {
                offerLine(true);
                lineLength /= 2;
                System.arraycopy(line, lineLength, line, 0, lineLength);
                isLineCut = true;
            }
            line[lineLength++] = chunk[index];
        }
        head.write(chunk, 0, Math.min(length, KEPT_BYTES - head.size()));
        int kept = Math.min(tailLength, KEPT_BYTES - length);
        System.arraycopy(tail, tailLength - kept, tail, 0, kept);
        System.arraycopy(chunk, 0, tail, kept, length);
        tailLength = kept + length;
    }

    private synchronized void reportLastLine() {
        if (lineLength > 0) {
            reportLine();
        }
    }

    /** The half that a cut line keeps has been reported before. */
    private void reportLine() {
        int from = isLineCut ? line.length / 2 : 0;
        if (onLine != null) {
            onLine.accept(new String(line, from, Math.max(0, lineLength - from), UTF_8));
        }
    }

    private void offerLine(boolean lacksEnd) {
        reportLine();
        if (!searches.isEmpty()) {
            String text = new String(line, 0, lineLength, UTF_8);
            searches.forEach(search -> search.offer(text, isLineCut, lacksEnd));
        }
    }

    synchronized String tail() {
        return new String(tail, 0, tailLength, UTF_8);
    }

    /** The last lines, to end an error's message with. */
    String excerpt() {
        String text = tail().trim();
        return text.isEmpty() ? "" : ":\n" + text.substring(Math.max(0, text.length() - EXCERPT_CHARS));
    }

    /** Offers the whole lines that are kept, and from then on each new one. */
    synchronized void join(Search search) {
        replay(new String(head.toByteArray(), UTF_8), false, search);
        replay(tail(), tailLength == KEPT_BYTES, search);
        searches.add(search);
    }

    private static void replay(String text, boolean lacksStart, Search search) {
        String[] lines = text.split("\r?\n", -1);
        for (int index = 0; index < lines.length - 1; index++) {
            search.offer(lines[index], lacksStart && index == 0, false);
        }
    }
}
