// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.List;

/** What earlier updates put into the root, and so what programs have changed or deleted since. */
final class RootHistory {
    /**
     * SQLite's files beside a database. With another version of that database, they would corrupt it.
     * They move in this order: after a kill, only the last two show that there is more to move.
     */
    static final List<String> JOURNALS = Arrays.asList("-shm", "-wal", "-journal");
    /** In {@code begun}: if the path is missing, an update may have removed it. */
    private static final String VACATED = "vacated";

    private final boolean wasInterrupted;
    private final Place root;
    private final Path state;
    private final Disk disk;

    /** Replaces what the places know of their history, and of any update. */
    RootHistory(Place root, Path state, Disk disk) throws IOException {
        this.root = root;
        this.state = state;
        this.disk = disk;
        for (Place place : root.all(place -> true)) {
            place.made = place.next = null;
            place.source = place.heldBy = null;
            place.begun = null;
            place.isVacated = place.isNeeded = place.isWritten = false;
        }
        wasInterrupted = Files.exists(state.resolve("begun"));
        read("made", (name, text) -> {
            Place place = root.at(name);
            place.made = place.shared(Content.parse(text));
            // Version 2 of the launcher listed no folders.
            for (Place above = place.parent; above != null && above.made == null; above = above.parent) {
                above.made = Content.FOLDER;
            }
        });
        read("begun", (name, text) -> {
            Place place = root.at(name);
            if (text.equals(VACATED)) {
                place.isVacated = true;
            } else {
                place.addBegun(place.shared(Content.parse(text)));
            }
        });
    }

    static boolean isEmpty(Path state) {
        return !Files.exists(state.resolve("made")) && !Files.exists(state.resolve("begun"));
    }

    /** The lists' paths start with the root's own name. */
    private void read(String list, Inventory.Entries entries) throws IOException {
        String start = root.name + "/";
        Inventory.read(state.resolve(list), (path, text) -> {
            if (path.startsWith(start) || path.equals(root.name)) {
                entries.add(path.substring(Math.min(start.length(), path.length())), text);
            }
        });
    }

    private String listed(Place place) {
        return place == root ? root.name : root.name + "/" + place.relative();
    }

    /**
     * For a root without a stamp, where not all that is missing was deleted by a program: the app emptied
     * the root, a backup dropped its links, or version 3 of the launcher was killed in an update.
     */
    void forgetWhatWasLost() throws IOException {
        boolean losesAnyKind = wasInterrupted || root.path().toFile().list().length == 0;
        boolean hasLost = false;
        for (Place place : root.all(place -> place.made != null)) {
            boolean isLost = (losesAnyKind || place.made.isLink()) && !Disk.exists(place.path());
            place.next = isLost ? null : place.made;
            hasLost |= isLost;
        }
        if (hasLost) {
            writeMade();
        }
    }

    /** For a path that is missing. */
    static boolean wasDeleted(Place place) {
        return place.made != null && !place.isVacated;
    }

    static boolean isOurFolder(Place place) {
        return place.wasOurs(Content.FOLDER) && Disk.isRealFolder(place.path());
    }

    /** Whether the path, and everything in it, is as the launcher made it. */
    static boolean isUntouched(Place place) throws IOException {
        return isUntouched(place, Content.at(place.path()));
    }

    static boolean isUntouched(Place place, Content found) throws IOException {
        Path path = place.path();
        if (!Content.FOLDER.equals(found)) {
            return (place.wasOurs(found) || wasNewVersion(place, found)) && !hasJournal(place);
        } else if (!isOurFolder(place) || !Disk.isOpenFolder(path)) {
            return false;
        }
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(path)) {
            for (Path entry : entries) {
                // A name that is no text in this encoding is a program's.
                Place child = place.child(entry.getFileName().toString());
                if (child.name.indexOf('\uFFFD') >= 0 || !isUntouched(child)) {
                    return false;
                }
            }
        }
        return true;
    }

    private static Place newVersionOf(Place place) {
        return place.findSibling(Disk.siblingName(place.name, ".new", 1));
    }

    /** Whether the app may have settled a conflict by moving the new version, or its folder, here. */
    private static boolean wasNewVersion(Place place, Content found) {
        String below = "";
        for (Place top = place; top != null; below = top.name + "/" + below, top = top.parent) {
            Place beside = newVersionOf(top);
            if (beside != null && beside.at(below).wasOurs(found)) {
                return true;
            }
        }
        return false;
    }

    /** Whether the path may hold a shipped version other than {@link Place#made}. */
    boolean isInDoubt(Place place) {
        Place beside = newVersionOf(place);
        return wasInterrupted || beside != null && beside.made != null;
    }

    /** Whether a program's changes to a database lie beside it. The -shm file is only an index. */
    static boolean hasJournal(Place place) throws IOException {
        for (String ending : JOURNALS.subList(1, 3)) {
            Path journal = Paths.get(place.path() + ending);
            if (journal.toFile().length() > 0 && Files.isRegularFile(journal, LinkOption.NOFOLLOW_LINKS)
                    && !place.parent.child(place.name + ending).wasOurs(Content.at(journal))) {
                return true;
            }
        }
        return false;
    }

    /** The database whose journal this path would be, or null. */
    static Place databaseOf(Place place) {
        for (String ending : JOURNALS) {
            if (place.name.endsWith(ending) && !place.name.equals(ending)) {
                return place.parent.child(place.name.substring(0, place.name.length() - ending.length()));
            }
        }
        return null;
    }

    /** Notes what an update is about to make and to remove, so that the next can tell after a kill. */
    void begin(List<Place> removals) throws IOException {
        removals.forEach(place -> place.isVacated = true);
        Inventory.write(state.resolve("begun"), disk, entries -> {
            for (Place place : root.all(place -> place.source != null || place.isVacated || place.begun != null)) {
                String path = listed(place);
                if (place.source != null) {
                    entries.add(path, place.source.wanted.toString());
                }
                if (place.source != null || place.isVacated) {
                    entries.add(path, VACATED);
                }
                for (int at = 0; place.begun != null && at < place.begun.size(); at++) {
                    entries.add(path, place.begun.get(at).toString());
                }
            }
        });
    }

    void finish() throws IOException {
        writeMade();
        Files.delete(state.resolve("begun"));
    }

    private void writeMade() throws IOException {
        Inventory.write(state.resolve("made"), disk, entries -> {
            for (Place place : root.all(place -> place.next != null)) {
                entries.add(listed(place), place.next.toString());
            }
        });
    }
}
