// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A path that both a program and an update of the app changed. Neither version is lost. */
public final class Conflict {
    private static final String KEPT = "kept ";
    private static final String NEW = "new ";

    /** As programs see it, such as {@code /var/lib/app/notes.db}. */
    public final String path;
    /** Whether the shipped version took the path, which it does only below /usr. */
    public final boolean wasReplaced;
    /** The program's version. It does not exist if the program deleted it. */
    public final File changed;
    /** The app's version. For a folder, it holds what is new in that folder. */
    public final File shipped;

    private final Path place;
    private final Path beside;

    Conflict(Path root, Path place, Path beside, boolean wasReplaced) {
        this.place = place;
        this.beside = beside;
        this.wasReplaced = wasReplaced;
        path = "/" + root.relativize(place);
        changed = (wasReplaced ? beside : place).toFile();
        shipped = (wasReplaced ? place : beside).toFile();
    }

    @Override
    public String toString() {
        return path + (wasReplaced ? " was replaced, and a program's version is kept as "
                : " stays as a program left it, and the new version is ") + beside.getFileName();
    }

    /** Those whose second version still lies beside the path. */
    static List<Conflict> read(Path root, Path state) throws IOException {
        List<Conflict> conflicts = new ArrayList<>();
        Inventory.read(state.resolve("conflicts"), (path, note) -> {
            Path place = root.resolve(path);
            Path beside = place.resolveSibling(note.substring(note.indexOf(' ') + 1));
            if (Disk.exists(beside)) {
                conflicts.add(new Conflict(root, place, beside, note.startsWith(KEPT)));
            }
        });
        conflicts.sort(Comparator.comparing(conflict -> conflict.beside));
        return conflicts;
    }

    /** Called before the files move, so that a kill loses no entry. */
    static void save(List<Conflict> added, Path root, Path state, Disk disk) throws IOException {
        Set<String> entries = new HashSet<>();
        List<Conflict> all = read(root, state);
        all.addAll(added);
        all.removeIf(it -> !entries.add(it.path + "\0" + it.note()));
        if (all.isEmpty()) {
            Files.deleteIfExists(state.resolve("conflicts"));
            return;
        }
        Inventory.write(state.resolve("conflicts"), disk, saved -> {
            for (Conflict conflict : all) {
                saved.add(conflict.path.substring(1), conflict.note());
            }
        });
    }

    private String note() {
        return (wasReplaced ? KEPT : NEW) + beside.getFileName();
    }
}
