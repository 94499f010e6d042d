// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Decides what an update writes, moves and removes. What a program changed or deleted stays so, and the
 * new version goes beside it. Below /usr the new version takes the path, and the changed one moves aside.
 * It sets each place's {@code source} and {@code next}.
 */
final class RootChanges {
    /** /usr, the links that lead into it, and the launcher's own names. */
    private static final Pattern SYSTEM = Pattern.compile("usr|s?bin|lib|lib64|\\.jnipack-.*");
    private static final Pattern NEW_VERSION = Pattern.compile("\\.new(-\\w+)*(/|\\z)");

    /** Where a program's version goes before its path is written. */
    final Map<Place, Path> kept = new HashMap<>();
    /** What only earlier versions had. A folder follows what it holds. */
    final List<Place> removals = new ArrayList<>();
    final List<Conflict> conflicts = new ArrayList<>();

    private final Path root;
    private final RootHistory history;
    private final Map<Place, Place> newNames = new HashMap<>();
    private final Set<Place> reported = new HashSet<>();
    private Place lastRead;
    private Content lastContent;

    RootChanges(Place root, RootHistory history) throws IOException {
        this.root = root.path();
        this.history = history;
        for (Place place : root.all(place -> place.wanted != null)) {
            Place top = place.parent == null ? null : place.parent.heldBy;
            place.heldBy = top == null && staysAsItIs(place) ? place : top;
            if (place.heldBy == null) {
                write(place, place);
            } else {
                writeBeside(place, place.heldBy);
            }
        }
        for (Place place : root.all(place -> place.next == null && (place.made != null || place.begun != null))) {
            drop(place);
        }
        Collections.reverse(removals);
    }

    private static boolean isSystem(Place place) {
        while (place.parent != null && place.parent.parent != null) {
            place = place.parent;
        }
        return place.parent == null || SYSTEM.matcher(place.name).matches();
    }

    private static boolean isInNewFolder(Place place) {
        return place.parent != null && place.parent.source != null;
    }

    /** Never looks through a link that is about to become a folder. */
    private static boolean exists(Place place) {
        return !isInNewFolder(place) && Disk.exists(place.path());
    }

    private boolean staysAsItIs(Place place) throws IOException {
        boolean isFolder = place.wantsFolder();
        if (!isFolder && belongsToChangedDatabase(place)) {
            return true;
        } else if (!exists(place)) {
            return (RootHistory.wasDeleted(place) ? !place.isPlanned : !isFolder && hasJournal(place)) && !isSystem(place);
        }
        Path path = place.path();
        if (isSystem(place)) {
            // A program's link to a folder may stand for one in which nothing is to be written.
            return isFolder && Files.isSymbolicLink(path) && Files.isDirectory(path) && !RootHistory.isUntouched(place)
                    && place.children().stream().allMatch(child -> child.wanted == null);
        } else if (isFolder && Disk.isRealFolder(path)) {
            return !Disk.isOpenFolder(path);
        } else if (!isFolder && place.wanted.equals(place.made) && !history.isInDoubt(place)) {
            // Nothing will be written here, so the file need not be read.
            return false;
        }
        return !isUntouched(place) && !place.wanted.equals(contentAt(place));
    }

    /** The questions about one path follow each other, so its file is hashed once for all. */
    private Content contentAt(Place place) throws IOException {
        if (place != lastRead) {
            lastContent = Content.at(place.path());
            lastRead = place;
        }
        return lastContent;
    }

    private boolean isUntouched(Place place) throws IOException {
        return RootHistory.isUntouched(place, contentAt(place));
    }

    private static boolean hasJournal(Place place) throws IOException {
        return !isInNewFolder(place) && RootHistory.hasJournal(place);
    }

    private static boolean belongsToChangedDatabase(Place place) throws IOException {
        Place database = RootHistory.databaseOf(place);
        if (database == null || database.source != null || database.wantsFolder()) {
            return false;
        }
        return database.heldBy != null || database.made != null && exists(database)
                && !Disk.isRealFolder(database.path()) && !RootHistory.isUntouched(database);
    }

    /** Has {@code place} get what is wanted at {@code source}, unless it has had that version before. */
    private void write(Place place, Place source) throws IOException {
        Content content = source.wanted;
        boolean isDecided = place.next != null;
        place.next = content;
        if (isDecided) {
            return;
        }
        boolean exists = exists(place);
        if (exists && source.wantsFolder() && Disk.isRealFolder(place.path())) {
            Disk.openFolder(place.path());
            return;
        } else if (exists && !source.wantsFolder()) {
            if (content.equals(place.made) && !(history.isInDoubt(place) && isUntouched(place))
                    || content.equals(contentAt(place))) {
                return;
            }
        }
        if (!kept.containsKey(place) && (exists ? !isUntouched(place) : hasJournal(place))) {
            keep(place, exists);
        }
        place.source = source;
        source.isNeeded = true;
    }

    private void keep(Place place, boolean exists) {
        Path name = Disk.unusedName(place.path());
        if (exists) {
            kept.put(place, name);
        }
        for (String ending : RootHistory.JOURNALS) {
            Place journal = place.parent.child(place.name + ending);
            if (Files.isRegularFile(journal.path())) {
                // After a kill between the renames, the journal follows its database.
                Path database = exists ? name : Disk.lastUsedName(place.path());
                Path target = Paths.get(database + ending);
                kept.put(journal, Disk.exists(target) ? Disk.unusedName(journal.path()) : target);
            }
        }
        if (exists) {
            conflicts.add(new Conflict(root, place.path(), name, true));
        }
    }

    private void writeBeside(Place place, Place top) throws IOException {
        if (place.made != null) {
            place.next = place.made;
        }
        if (place.wanted.equals(place.made)) {
            return;
        }
        Place target = beside(place, top);
        if (place.wanted.equals(target.made) && RootHistory.wasDeleted(target) && !Disk.exists(target.path())) {
            // The app has seen this version, and deleted it.
            target.next = place.wanted;
            return;
        }
        writeWithFolders(target, place, top);
        if (target.source != null && reported.add(top)) {
            conflicts.add(new Conflict(root, top.path(), newName(top).path(), false));
        }
    }

    private Place beside(Place place, Place top) throws IOException {
        return place == top ? newName(top) : beside(place.parent, top).child(place.name);
    }

    private void writeWithFolders(Place copy, Place source, Place top) throws IOException {
        if (source != top) {
            writeWithFolders(copy.parent, source.parent, top);
        }
        write(copy, source);
    }

    /** NAME.new, or NAME.new-2 and so on if a program or the app has a file of that name. */
    private Place newName(Place place) throws IOException {
        Place database = RootHistory.databaseOf(place);
        if (database != null && database.wanted != null && !database.wantsFolder() && !place.wantsFolder()) {
            return place.parent.child(newName(database).name + place.name.substring(database.name.length()));
        }
        for (int number = 1; !newNames.containsKey(place); number++) {
            Place name = place.parent.child(Disk.siblingName(place.name, ".new", number));
            if (name.wanted == null && (!exists(name) || place.wantsFolder() && RootHistory.isOurFolder(name)
                    || place.wanted.equals(name.made) || RootHistory.isUntouched(name))) {
                newNames.put(place, name);
            }
        }
        return newNames.get(place);
    }

    private void drop(Place place) throws IOException {
        if (Disk.isBelowRealFolders(place.path(), root) && Disk.exists(place.path())) {
            if (RootHistory.isOurFolder(place) || RootHistory.isUntouched(place) && !belongsToChangedDatabase(place)) {
                removals.add(place);
            }
        } else if (RootHistory.wasDeleted(place) && !isSystem(place) && !NEW_VERSION.matcher(place.relative()).find()) {
            // It stays deleted if a later version ships it again.
            place.next = place.made;
        }
    }
}
