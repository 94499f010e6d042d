// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.Reader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** The form of the state's lists: each entry is a path, a NUL and a text, and a NUL and a line feed part them. */
final class Inventory {
    private Inventory() {}

    interface Entries {
        void add(String path, String text) throws IOException;
    }

    interface Source {
        void listTo(Entries entries) throws IOException;
    }

    /** A missing file has no entries. */
    static void read(Path file, Entries entries) throws IOException {
        if (!Files.exists(file)) {
            return;
        }
        try (Reader reader = new InputStreamReader(Files.newInputStream(file), StandardCharsets.UTF_8)) {
            StringBuilder unread = new StringBuilder();
            char[] buffer = new char[1 << 14];
            for (int count; (count = reader.read(buffer)) >= 0; ) {
                String text = unread.append(buffer, 0, count).toString();
                int start = 0;
                for (int end; (end = text.indexOf("\0\n", start)) >= 0; start = end + 2) {
                    split(text.substring(start, end), entries);
                }
                unread.delete(0, start);
            }
            split(unread.toString(), entries);
        }
    }

    private static void split(String entry, Entries entries) throws IOException {
        int end = entry.indexOf('\0');
        if (end > 0) {
            entries.add(entry.substring(0, end), entry.substring(end + 1));
        }
    }

    /** The file appears only if {@code source} throws nothing. */
    static void write(Path file, Disk disk, Source source) throws IOException {
        disk.write(file, output -> source.listTo((path, text) -> append(output, path, text)));
    }

    private static void append(OutputStream output, String path, String text) throws IOException {
        output.write((path + "\0" + text + "\0\n").getBytes(StandardCharsets.UTF_8));
    }
}
