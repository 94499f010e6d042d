// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.logging.Logger;

/**
 * One change of the root from what was made to what is wanted. Any step may be the last before a
 * kill, and the next update then finishes the work. No step goes through a link in the root.
 */
final class RootUpdate {
    private static final Logger LOGGER = Logger.getLogger("jnipack");

    private final Place root;
    private final Path state;
    private final Disk disk;
    private final Unpacked unpacked;
    /** The wanted files that do not come from an archive. */
    private final Map<Place, byte[]> plannedFiles = new HashMap<>();

    RootUpdate(Path root, Path state, Disk disk) {
        this.root = new Place(root);
        this.state = state;
        this.disk = disk;
        unpacked = new Unpacked(this.root, state.resolve("unpacked"));
    }

    private Place placeOf(Path path) {
        return root.at(root.path().relativize(path).toString());
    }

    void addFile(Path path, byte[] content) {
        plannedFiles.put(placeOf(path), content);
        add(path, Content.ofFile(content));
    }

    /** Does nothing where an earlier entry is in the way. */
    void add(Path path, Content content) {
        Place place = placeOf(path);
        if (place.want(content)) {
            for (; place != null; place = place.parent) {
                place.isPlanned = true;
            }
        }
    }

    /** All that was added overrides the archives' entries. */
    void apply(List<Archive> archives, List<Path> volumePaths) throws IOException {
        VersionTime version = archives.isEmpty() ? null : new VersionTime(archives, state, disk);
        Volumes volumes;
        try {
            unpacked.clear();
            // A first start needs every file, so one pass both verifies and unpacks.
            Unpacked atOnce = RootHistory.isEmpty(state) ? unpacked : null;
            for (Archive archive : archives) {
                archive.addTo(root, state, disk, atOnce);
            }
            volumes = new Volumes(volumePaths, root, state, disk);
            Archive.deleteOtherListings(archives, state);
            if (version != null) {
                version.begin();
            }
            while (!attempt(archives, volumes)) {
                unpacked.clear();
            }
        } finally {
            unpacked.clear();
        }
        volumes.finish();
        if (version != null) {
            version.applyTo(root);
        }
    }

    /** Returns false if a running program has changed one of the paths since they were decided on. */
    private boolean attempt(List<Archive> archives, Volumes volumes) throws IOException {
        RootHistory history = new RootHistory(root, state, disk);
        volumes.forgetMissing();
        RootChanges changes = new RootChanges(root, history);
        volumes.spare(changes);
        extract(archives);
        history.begin(changes.removals);
        Conflict.save(changes.conflicts, root.path(), state, disk);
        changes.conflicts.forEach(conflict -> LOGGER.warning(conflict.toString()));

        // Links follow the files that they lead to.
        for (boolean isLink : new boolean[] {false, true}) {
            for (Place place : root.all(place -> place.source != null && place.source.wanted.isLink() == isLink)) {
                if (place.isWritten) {
                    continue;
                }
                keep(place, changes);
                if (Disk.exists(place.path()) && !RootHistory.isUntouched(place)) {
                    return false;
                }
                write(place);
            }
        }
        // These go last, since links may have led to them.
        for (Place place : changes.removals) {
            if (Disk.isBelowRealFolders(place.path(), root.path())
                    && (RootHistory.isOurFolder(place) || RootHistory.isUntouched(place))) {
                remove(place.path());
            }
        }
        history.finish();
        return true;
    }

    /** The archives' files are whole on disk before the root changes, so a full disk leaves it as it was. */
    private void extract(List<Archive> archives) throws IOException {
        for (Archive archive : archives) {
            archive.extract(root, unpacked);
        }
        unpacked.sync();
    }

    private void write(Place place) throws IOException {
        Path path = place.path();
        Place source = place.source;
        if (Disk.isRealFolder(path)) {
            Disk.deleteTree(path);
        }
        if (source.wantsFolder()) {
            Files.deleteIfExists(path);
            if (unpacked.moveFolder(place)) {
                place.all(inside -> inside.isUnpacked).forEach(inside -> inside.isWritten = true);
            } else {
                Disk.makeRealFolder(path);
            }
        } else if (source.wanted.isLink()) {
            disk.link(path, source.wanted.target());
        } else if (source.isPlanned) {
            disk.write(path, plannedFiles.get(source));
        } else {
            unpacked.moveFile(source, place);
        }
    }

    /** Renames a program's version, and then its journals. That takes no room. */
    private static void keep(Place place, RootChanges changes) throws IOException {
        Path name = changes.kept.remove(place);
        if (name != null && Disk.exists(place.path())) {
            Files.move(place.path(), name);
        }
        for (String ending : RootHistory.JOURNALS) {
            Place journal = place.findSibling(place.name + ending);
            if (changes.kept.containsKey(journal)) {
                keep(journal, changes);
            }
        }
    }

    private static void remove(Path path) throws IOException {
        try {
            Files.delete(path);
        } catch (DirectoryNotEmptyException | AccessDeniedException keptByProgram) {
            // A program wrote into this folder, or made the one above it read-only.
        }
    }
}
