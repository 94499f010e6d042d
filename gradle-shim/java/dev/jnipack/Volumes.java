// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * An image's volumes during one update. A missing one gets the image's files, and is the user's from then on: the
 * history forgets it, so no later update replaces or removes anything there.
 */
final class Volumes {
    private static final int MOST_LINKS = 40;

    private final List<Path> all = new ArrayList<>();
    private final List<Path> toSeed = new ArrayList<>();
    /** What follows the app even in a volume: the launcher's own files, and links to programs, whose names change. */
    private final Set<Path> maintained;
    /** Lists {@link #toSeed}, so that a kill leaves no volume half seeded. */
    private final Path seeding;

    /** Takes out of {@code wanted} what lies in the volumes that exist. */
    Volumes(List<Path> declared, Map<Path, String> wanted, Set<Path> planned, Path root, Path state, Disk disk)
            throws IOException {
        seeding = state.resolve("seeding");
        maintained = new HashSet<>(planned);
        Inventory unfinished = new Inventory(root);
        unfinished.read(seeding);
        for (Path path : declared) {
            Path volume = followLinks(path, wanted, root, MOST_LINKS);
            all.add(volume);
            if (!Disk.exists(volume) || unfinished.has(volume, Inventory.FOLDER)) {
                toSeed.add(volume);
                unfinished.add(volume, Inventory.FOLDER);
            }
        }
        if (!toSeed.isEmpty()) {
            disk.write(seeding, unfinished.bytes());
        }
        wanted.forEach((place, content) -> {
            if (isProgram(content) && isIn(all, place)) {
                for (Path above = place; above.startsWith(root) && maintained.add(above); ) {
                    above = above.getParent();
                }
            }
        });
        wanted.keySet().removeIf(place -> isUsers(place) && !isIn(toSeed, place));
    }

    /** Where a path will lead once the root is as wanted. The archives' links stay in the root. */
    private static Path followLinks(Path path, Map<Path, String> wanted, Path root, int linksLeft) {
        if (!path.startsWith(root) || path.equals(root)) {
            return path;
        }
        Path place = followLinks(path.getParent(), wanted, root, linksLeft).resolve(path.getFileName());
        String content = wanted.get(place);
        if (content == null || !Inventory.isLink(content) || linksLeft == 0) {
            return place;
        }
        return followLinks(place.resolveSibling(Inventory.target(content)).normalize(), wanted, root, linksLeft - 1);
    }

    private static boolean isProgram(String content) {
        return content != null && Inventory.isLink(content) && content.contains(".jnipack-libs/");
    }

    private static boolean isIn(List<Path> volumes, Path place) {
        return volumes.stream().anyMatch(place::startsWith);
    }

    private boolean isUsers(Path place) {
        return isIn(all, place) && !maintained.contains(place);
    }

    /** A volume that was deleted is seeded again, unlike any other deleted folder. */
    void forgetMissing(RootHistory history) {
        history.made.keySet().removeIf(place -> isIn(toSeed, place));
    }

    void spare(RootChanges changes, RootHistory history) {
        changes.removals.removeIf(place -> isIn(all, place) && !isProgram(history.made.get(place)));
        changes.made.keySet().removeIf(this::isUsers);
    }

    /** PostgreSQL refuses a data folder that others may enter. */
    void finish() throws IOException {
        for (Path volume : toSeed) {
            if (!Disk.exists(volume)) {
                Files.createDirectories(volume);
            }
            if (Disk.isRealFolder(volume)) {
                Files.setPosixFilePermissions(volume, PosixFilePermissions.fromString("rwx------"));
            }
        }
        Files.deleteIfExists(seeding);
    }
}
