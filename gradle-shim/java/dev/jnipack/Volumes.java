// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * An image's volumes during one update. A missing one gets the image's files, and is the user's from then on: the
 * history forgets it, so no later update replaces or removes anything there.
 */
final class Volumes {
    private static final int MOST_LINKS = 40;

    private final Place root;
    private final Set<Place> all = new HashSet<>();
    private final Set<Place> toSeed = new HashSet<>();
    /** Links to programs, whose names change, and their folders. Like the plan's files, they follow the app. */
    private final Set<Place> maintained = new HashSet<>();
    /** Lists {@link #toSeed}, so that a kill leaves no volume half seeded. */
    private final Path seeding;

    /** What lies in the volumes that exist is no longer wanted afterwards. */
    Volumes(List<Path> declared, Place root, Path state, Disk disk) throws IOException {
        this.root = root;
        seeding = state.resolve("seeding");
        Set<Place> unfinished = new HashSet<>();
        Inventory.read(seeding, (path, text) -> unfinished.add(root.at(path)));
        for (Path path : declared) {
            Place volume = followLinks(path, MOST_LINKS);
            all.add(volume);
            if (!Disk.exists(volume.path()) || unfinished.contains(volume)) {
                toSeed.add(volume);
            }
        }
        if (unfinished.addAll(toSeed)) {
            Inventory.write(seeding, disk, entries -> {
                for (Place volume : unfinished) {
                    entries.add(volume.relative(), Content.FOLDER.toString());
                }
            });
        }
        for (Place program : root.all(place -> isIn(all, place) && isProgram(place.wanted))) {
            for (Place above = program; above != null; above = above.parent) {
                maintained.add(above);
            }
        }
        root.all(place -> isUsers(place) && !isIn(toSeed, place)).forEach(place -> place.wanted = null);
    }

    /** Where a path of the root will lead once that is as wanted. A link that leaves the root is not followed. */
    private Place followLinks(Path path, int linksLeft) {
        if (path.equals(root.path())) {
            return root;
        }
        Place place = followLinks(path.getParent(), linksLeft).child(path.getFileName().toString());
        if (place.wanted == null || !place.wanted.isLink() || linksLeft == 0) {
            return place;
        }
        Path target = place.path().resolveSibling(place.wanted.target()).normalize();
        return target.startsWith(root.path()) ? followLinks(target, linksLeft - 1) : place;
    }

    private static boolean isProgram(Content content) {
        return content != null && content.isLink() && content.target().toString().contains(".jnipack-libs/");
    }

    private static boolean isIn(Set<Place> volumes, Place place) {
        return !volumes.isEmpty() && place != null && (volumes.contains(place) || isIn(volumes, place.parent));
    }

    private boolean isUsers(Place place) {
        return isIn(all, place) && !place.isPlanned && !maintained.contains(place);
    }

    /** A volume that was deleted is seeded again, unlike any other deleted folder. */
    void forgetMissing() {
        root.all(place -> isIn(toSeed, place)).forEach(place -> place.made = null);
    }

    void spare(RootChanges changes) {
        changes.removals.removeIf(place -> isIn(all, place) && !isProgram(place.made));
        root.all(this::isUsers).forEach(place -> place.next = null);
    }

    /** PostgreSQL refuses a data folder that others may enter. */
    void finish() throws IOException {
        for (Place volume : toSeed) {
            if (!Disk.exists(volume.path())) {
                Files.createDirectories(volume.path());
            }
            if (Disk.isRealFolder(volume.path())) {
                Files.setPosixFilePermissions(volume.path(), PosixFilePermissions.fromString("rwx------"));
            }
        }
        Files.deleteIfExists(seeding);
    }
}
