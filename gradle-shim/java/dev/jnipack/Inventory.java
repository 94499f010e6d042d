// jnipack shim version 2
package dev.jnipack;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;

/** The links and files that the launcher made, which tells them from what programs wrote. */
final class Inventory {
    private final Path folder;
    /** A path from the private folder, a NUL, and what the launcher put there. */
    private final Set<String> entries = new HashSet<>();

    Inventory(Path folder) {
        this.folder = folder;
    }

    static String ofLink(Path target) {
        return "link " + target;
    }

    static String ofFile(byte[] content) {
        return "file " + Disk.digest(content);
    }

    void add(Path place, String content) {
        entries.add(entry(place, content));
    }

    void addAll(Inventory other) {
        entries.addAll(other.entries);
    }

    boolean has(Path place, String content) {
        return entries.contains(entry(place, content));
    }

    /** Whether something is there, and is as the launcher made it. */
    boolean isUntouched(Path place) throws IOException {
        if (Files.isSymbolicLink(place)) {
            return has(place, ofLink(Files.readSymbolicLink(place)));
        }
        // The launcher's own files are small, and a program's may not fit in memory.
        return Files.isRegularFile(place) && Files.size(place) < 8 << 20
                && has(place, ofFile(Files.readAllBytes(place)));
    }

    Set<Path> places() {
        Set<Path> places = new HashSet<>();
        entries.forEach(entry -> places.add(folder.resolve(entry.split("\0")[0])));
        return places;
    }

    void read(Path file) throws IOException {
        if (Files.exists(file)) {
            String text = new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
            for (String entry : text.split("\0\n")) {
                if (entry.indexOf('\0') > 0) {
                    entries.add(entry);
                }
            }
        }
    }

    byte[] bytes() {
        return String.join("\0\n", entries).getBytes(StandardCharsets.UTF_8);
    }

    private String entry(Path place, String content) {
        return folder.relativize(place) + "\0" + content;
    }
}
