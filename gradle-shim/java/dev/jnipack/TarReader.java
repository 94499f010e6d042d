// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;

/** Reads the entries of a GNU tar in order. Java has no such reader of its own. */
final class TarReader {
    static final byte FILE = '0';
    static final byte LINK = '2';
    static final byte FOLDER = '5';
    private static final byte LONG_NAME = 'L';
    private static final byte LONG_TARGET = 'K';
    private static final int BLOCK = 512;
    private static final int PATH_MAX = 4096;

    byte type;
    String name;
    String target;
    boolean isExecutable;

    private final DataInputStream input;
    private final byte[] buffer = new byte[1 << 16];
    private long unread;
    private int padding;

    TarReader(InputStream input) {
        this.input = new DataInputStream(input);
    }

    /** Moves to the next entry, if there is one. */
    boolean next() throws IOException {
        String longName = null;
        String longTarget = null;
        while (true) {
            read(null, null);
            input.readFully(buffer, 0, padding);
            input.readFully(buffer, 0, BLOCK);
            if (buffer[0] == 0) {
                return false;
            }
            type = buffer[156] == 0 ? FILE : buffer[156];
            isExecutable = (number(100, 8) & 0100) != 0;
            unread = number(124, 12);
            padding = (int) (-unread & (BLOCK - 1));
            if (type == LONG_NAME) {
                longName = longText();
            } else if (type == LONG_TARGET) {
                longTarget = longText();
            } else {
                name = longName == null ? text(0, 100) : longName;
                target = longTarget == null ? text(157, 100) : longTarget;
                return true;
            }
        }
    }

    long size() {
        return unread;
    }

    /** For an entry whose size is known to be small. */
    byte[] bytes() throws IOException {
        byte[] bytes = new byte[(int) unread];
        input.readFully(bytes);
        unread = 0;
        return bytes;
    }

    /** Passes the entry's bytes to each of the two that is not null. */
    void read(MessageDigest digest, OutputStream output) throws IOException {
        while (unread > 0) {
            int count = (int) Math.min(unread, buffer.length);
            input.readFully(buffer, 0, count);
            unread -= count;
            if (digest != null) {
                digest.update(buffer, 0, count);
            }
            if (output != null) {
                output.write(buffer, 0, count);
            }
        }
    }

    private String longText() throws IOException {
        if (unread > PATH_MAX) {
            throw new IOException("a name is longer than " + PATH_MAX + " bytes");
        }
        int length = (int) unread;
        read(null, null);
        return text(0, length);
    }

    private String text(int start, int room) {
        int length = 0;
        while (length < room && buffer[start + length] != 0) {
            length++;
        }
        return new String(buffer, start, length, StandardCharsets.UTF_8);
    }

    private long number(int start, int room) throws IOException {
        try {
            return Long.parseUnsignedLong("0" + text(start, room).trim(), 8);
        } catch (NumberFormatException cause) {
            throw new IOException("a header has no number where one belongs", cause);
        }
    }
}
