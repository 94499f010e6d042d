// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.logging.Logger;

/**
 * One change of the root from what was made to what is wanted. Any step may be the last before a
 * kill, and the next update then finishes the work. No step goes through a link in the root.
 */
final class RootUpdate {
    private static final Logger LOGGER = Logger.getLogger("jnipack");

    private final Path root;
    private final Path state;
    private final Disk disk;
    /** In {@link Inventory}'s words, with each folder before what it holds. */
    private final Map<Path, String> wanted = new TreeMap<>();
    /** The wanted folders that have something wanted in them. */
    private final Set<Path> parents = new HashSet<>();
    /** The wanted files that do not come from an archive. */
    private final Map<Path, byte[]> plannedFiles = new HashMap<>();
    /** The archive of each path that one has. For a folder of several, the first. */
    private final Map<Path, Archive> origins = new HashMap<>();

    RootUpdate(Path root, Path state, Disk disk) {
        this.root = root;
        this.state = state;
        this.disk = disk;
    }

    void addFile(Path place, byte[] content) {
        plannedFiles.put(place, content);
        add(place, Inventory.ofFile(content));
    }

    /** Does nothing where an earlier entry is in the way. */
    void add(Path place, String content) {
        if (wanted.containsKey(place) || isBelowWantedLeaf(place)) {
            return;
        }
        wanted.put(place, content);
        for (Path above = place.getParent(); above.startsWith(root) && parents.add(above); ) {
            wanted.put(above, Inventory.FOLDER);
            above = above.getParent();
        }
    }

    /** All that was added overrides the archives' entries. */
    void apply(List<Archive> archives, List<Path> volumePaths) throws IOException {
        Set<Path> planned = new HashSet<>(wanted.keySet());
        addEntries(archives);
        Volumes volumes = new Volumes(volumePaths, wanted, planned, root, state, disk);
        Archive.deleteOtherListings(archives, state);
        VersionTime version = archives.isEmpty() ? null : new VersionTime(archives, state, disk);
        Path scratch = state.resolve("unpacked");
        boolean isDone = false;
        while (!isDone) {
            try {
                empty(scratch);
                RootHistory history = new RootHistory(root, state, disk);
                volumes.forgetMissing(history);
                RootChanges changes = new RootChanges(root, history, wanted, planned);
                volumes.spare(changes, history);
                isDone = carryOut(changes, history, extract(changes, version, scratch));
            } finally {
                empty(scratch);
            }
        }
        volumes.finish();
        if (version != null) {
            version.applyTo(archivedAmong(wanted.keySet()), root);
        }
    }

    private void addEntries(List<Archive> archives) throws IOException {
        Set<Path> leaves = new HashSet<>();
        for (Archive archive : archives) {
            for (Map.Entry<Path, String> entry : archive.contents(root, state, disk).entrySet()) {
                Path place = entry.getKey();
                if (!entry.getValue().equals(Inventory.FOLDER)) {
                    leaves.add(place);
                }
                Archive other = origins.putIfAbsent(place, archive);
                if (other != null && leaves.contains(place)) {
                    throw new IOException(other.asset + " and " + archive.asset + " both have "
                            + root.relativize(place) + ": run `jnipack fetch` and build again");
                }
                add(place, entry.getValue());
            }
        }
    }

    /** Each archive's files among these wanted paths, with their contents. An archive with none is left out. */
    private Map<Archive, Map<Path, String>> archivedAmong(Collection<Path> places) {
        Map<Archive, Map<Path, String>> archived = new HashMap<>();
        for (Path place : places) {
            String content = wanted.get(place);
            if (Inventory.isFile(content) && !plannedFiles.containsKey(place)) {
                archived.computeIfAbsent(origins.get(place), archive -> new HashMap<>()).put(place, content);
            }
        }
        return archived;
    }

    private boolean isBelowWantedLeaf(Path place) {
        for (Path above = place.getParent(); above != null && !parents.contains(above); above = above.getParent()) {
            if (!wanted.getOrDefault(above, Inventory.FOLDER).equals(Inventory.FOLDER)) {
                return true;
            }
        }
        return false;
    }

    /** The archives' files are whole on disk before the root changes, so a full disk leaves it as it was. */
    private Map<Path, Path> extract(RootChanges changes, VersionTime version, Path scratch) throws IOException {
        Map<Path, Path> extracted = new HashMap<>();
        for (Map.Entry<Archive, Map<Path, String>> files : archivedAmong(changes.writes.values()).entrySet()) {
            Archive archive = files.getKey();
            extracted.putAll(archive.extract(root, files.getValue(), scratch, version.timeOf(archive)));
        }
        return extracted;
    }

    /** Returns false if a running program has changed one of the paths since they were decided on. */
    private boolean carryOut(RootChanges changes, RootHistory history, Map<Path, Path> extracted) throws IOException {
        Map<Path, String> toMake = new HashMap<>();
        changes.writes.forEach((place, source) -> toMake.put(place, wanted.get(source)));
        history.begin(toMake, changes.removals);
        Conflict.save(changes.conflicts, root, state, disk);
        changes.conflicts.forEach(conflict -> LOGGER.warning(conflict.toString()));

        // Links follow the files that they lead to.
        List<Path> places = new ArrayList<>(changes.writes.keySet());
        places.sort(Comparator.comparing(place -> Inventory.isLink(toMake.get(place))));
        for (Path place : places) {
            keep(place, changes);
            if (Disk.exists(place) && !history.isUntouched(place)) {
                return false;
            } else if (Disk.isRealFolder(place)) {
                Disk.deleteTree(place);
            }
            Path source = changes.writes.get(place);
            String content = toMake.get(place);
            if (content.equals(Inventory.FOLDER)) {
                Files.deleteIfExists(place);
                Disk.makeRealFolder(place);
            } else if (Inventory.isLink(content)) {
                disk.link(place, Inventory.target(content));
            } else if (plannedFiles.containsKey(source)) {
                disk.write(place, plannedFiles.get(source));
            } else {
                Disk.move(extracted.get(source), place);
            }
        }
        // These go last, since links may have led to them.
        for (Path place : changes.removals) {
            if (Disk.isBelowRealFolders(place, root) && (history.isOurFolder(place) || history.isUntouched(place))) {
                remove(place);
            }
        }
        history.finish(changes.made);
        return true;
    }

    /** Renames a program's version, and then its journals. That takes no room. */
    private static void keep(Path place, RootChanges changes) throws IOException {
        Path name = changes.kept.remove(place);
        if (name != null && Disk.exists(place)) {
            Files.move(place, name);
        }
        for (String ending : RootHistory.JOURNALS) {
            Path journal = Paths.get(place + ending);
            if (changes.kept.containsKey(journal)) {
                keep(journal, changes);
            }
        }
    }

    private static void remove(Path place) throws IOException {
        try {
            Files.delete(place);
        } catch (DirectoryNotEmptyException | AccessDeniedException keptByProgram) {
            // A program wrote into this folder, or made the one above it read-only.
        }
    }

    private static void empty(Path scratch) throws IOException {
        Disk.makeRealFolder(scratch);
        try (DirectoryStream<Path> files = Files.newDirectoryStream(scratch)) {
            for (Path file : files) {
                Files.delete(file);
            }
        }
    }
}
