// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A terminal's latest output, by its position in all output. Of what is dropped it remembers the modes, since a
 * program asks for its screen, keys and mouse only once.
 */
final class TerminalBacklog {
    private static final byte ESCAPE = 0x1b;
    private static final int LONGEST_SEQUENCE = 64;
    private static final int MOST_MODES = 64;

    private final byte[] ring;
    /** The sequence that last set or reset each private mode, oldest first. */
    private final Map<String, String> modes = new LinkedHashMap<>();
    /** The escape sequence that the dropped output ends within, or nothing. */
    private final StringBuilder sequence = new StringBuilder();
    private long end;

    TerminalBacklog(int capacity) {
        ring = new byte[capacity];
    }

    long start() {
        return Math.max(0, end - ring.length);
    }

    long end() {
        return end;
    }

    void add(byte[] bytes) {
        int at = (int) (end % ring.length);
        for (byte next : bytes) {
            if (end++ >= ring.length) {
                drop(ring[at]);
            }
            ring[at] = next;
            at = at + 1 == ring.length ? 0 : at + 1;
        }
    }

    byte[] read(long from, long to) {
        byte[] bytes = new byte[(int) (to - from)];
        int at = (int) (from % ring.length);
        int first = Math.min(bytes.length, ring.length - at);
        System.arraycopy(ring, at, bytes, 0, first);
        System.arraycopy(ring, 0, bytes, first, bytes.length - first);
        return bytes;
    }

    /** What a blank terminal must be given before the output at {@link #start}. */
    byte[] preamble() {
        return (String.join("", modes.values()) + sequence).getBytes(US_ASCII);
    }

    private void drop(byte next) {
        if (next == ESCAPE) {
            sequence.setLength(0);
        } else if (sequence.length() == 0) {
            return;
        }
        sequence.append((char) next);
        boolean isParameter = next >= ' ' && next < '@';
        boolean goesOn = sequence.length() == 1 || (sequence.length() == 2 ? next == '[' : isParameter);
        if (!goesOn || sequence.length() > LONGEST_SEQUENCE) {
            remember(sequence.substring(1));
            sequence.setLength(0);
        }
    }

    private void remember(String command) {
        if (command.equals("c")) {
            modes.clear();
        } else if (command.startsWith("[?") && (command.endsWith("h") || command.endsWith("l"))) {
            int last = command.length() - 1;
            for (String mode : command.substring(2, last).split(";")) {
                if (modes.remove(mode) != null || modes.size() < MOST_MODES) {
                    modes.put(mode, "\033[?" + mode + command.charAt(last));
                }
            }
        }
    }
}
