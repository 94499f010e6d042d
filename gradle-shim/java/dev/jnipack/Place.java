// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;

/**
 * One path of the root during an update, with all that is known of it. Maps by path would hold each path several
 * times, and outgrow an app's heap.
 */
final class Place {
    private static final Comparator<Place> BY_NAME = (first, second) -> first.name.compareTo(second.name);

    /** Null for the root. */
    final Place parent;
    final String name;

    /** What the plan, or else an archive, puts here. */
    Content wanted;
    /** Whether the plan wants this or something in it. Such a path comes back if it is deleted. */
    boolean isPlanned;
    /** The last archive that has this path, and whether one has a file or a link here, or anything below. */
    Archive origin;
    boolean isArchivedLeaf;
    boolean hasArchivedBelow;
    /** Whether {@link Unpacked} has it, and whether this update writes it anywhere. */
    boolean isUnpacked;
    boolean isNeeded;

    /** What the launcher last put here, even if a program has changed or deleted it since. */
    Content made;
    /** What else unfinished updates may have put here. */
    List<Content> begun;
    /** If it is missing, an unfinished update may have removed it. */
    boolean isVacated;

    /** The wanted path whose content this update writes here. */
    Place source;
    /** Whether it came into the root with its folder. */
    boolean isWritten;
    /** If this stays as a program left it: the topmost such path above it, or itself. */
    Place heldBy;
    /** {@link #made} after this update. */
    Content next;

    /** Sorted by name. A map would take a fifth more memory. */
    private List<Place> children;
    /** Kept only for what has children. */
    private Path path;

    Place(Path root) {
        this(null, root.getFileName().toString());
        path = root;
    }

    private Place(Place parent, String name) {
        this.parent = parent;
        this.name = name;
    }

    Path path() {
        Path whole = path != null ? path : parent.path().resolve(name);
        path = children != null ? whole : path;
        return whole;
    }

    /** The path from the root; empty for the root itself. */
    String relative() {
        return parent == null ? "" : parent.parent == null ? name : parent.relative() + "/" + name;
    }

    Place child(String childName) {
        if (children == null) {
            children = new ArrayList<>();
        }
        int at = indexOf(childName);
        if (at < 0) {
            at = ~at;
            children.add(at, new Place(this, childName));
        }
        return children.get(at);
    }

    private int indexOf(String childName) {
        return Collections.binarySearch(children(), new Place(this, childName), BY_NAME);
    }

    /** What lies at a relative path below this. */
    Place at(String relative) {
        Place place = this;
        for (int start = 0, end; start < relative.length(); start = end + 1) {
            end = relative.indexOf('/', start);
            end = end < 0 ? relative.length() : end;
            place = place.child(relative.substring(start, end));
        }
        return place;
    }

    /** Null if nothing is known of it. */
    Place find(String childName) {
        int at = indexOf(childName);
        return at < 0 ? null : children.get(at);
    }

    Place findSibling(String siblingName) {
        return parent == null ? null : parent.find(siblingName);
    }

    List<Place> children() {
        return children == null ? Collections.emptyList() : children;
    }

    /** Those of this path and all below it that pass the test, each folder before what it holds. */
    List<Place> all(Predicate<Place> test) {
        List<Place> found = new ArrayList<>();
        collect(test, found);
        return found;
    }

    private void collect(Predicate<Place> test, List<Place> found) {
        if (test.test(this)) {
            found.add(this);
        }
        for (Place child : children()) {
            child.collect(test, found);
        }
    }

    boolean wantsFolder() {
        return Content.FOLDER.equals(wanted);
    }

    boolean wantsArchivedFile() {
        return wanted != null && wanted.isFile() && !isPlanned;
    }

    /** Wants the folders above it too. Does nothing, and returns false, where an earlier wish is in the way. */
    boolean want(Content content) {
        Place above = this;
        while (above != null && above.wanted == null) {
            above = above.parent;
        }
        if (above == this || above != null && !above.wantsFolder()) {
            return false;
        }
        wanted = content;
        for (Place folder = parent; folder != above; folder = folder.parent) {
            folder.wanted = Content.FOLDER;
        }
        return true;
    }

    /** Whether a finished or an unfinished update put this content here. */
    boolean wasOurs(Content content) {
        return content != null && (content.equals(made) || begun != null && begun.contains(content));
    }

    void addBegun(Content content) {
        if (!wasOurs(content)) {
            begun = begun != null ? begun : new ArrayList<>(1);
            begun.add(content);
        }
    }

    /** Shares one object where the hashes are equal, as most are. */
    Content shared(Content content) {
        return content.equals(wanted) ? wanted : content;
    }
}
