// jnipack shim version 2
package dev.jnipack;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Keeps the programs' root, and the folder of library links, as the plan says. */
final class Root {
    /** A file lock excludes only other processes, and closing any handle of its file releases it. */
    private static final Object THREADS = new Object();

    private final Path folder;
    private final Path state;
    private final Plan plan;
    private final Placeholders placeholders;
    private final Disk disk;

    Root(Path folder, Plan plan, Placeholders placeholders) {
        this.folder = folder;
        this.plan = plan;
        this.placeholders = placeholders;
        state = folder.resolve("state");
        disk = new Disk(state.resolve("new"));
    }

    void update() throws IOException {
        synchronized (THREADS) {
            placeholders.fill("{links}");
            Disk.makeFolder(state);
            try (RandomAccessFile lock = new RandomAccessFile(state.resolve("lock").toFile(), "rw")) {
                lock.getChannel().lock();
                updateLibraryLinks();
                if (plan.hasStarter() || Files.exists(state.resolve("made"))) {
                    updateRoot();
                }
            }
        }
    }

    /** These are few, and their folder is the launcher's alone. */
    private void updateLibraryLinks() throws IOException {
        Set<Path> wanted = new HashSet<>();
        for (Map.Entry<String, String> link : plan.links.entrySet()) {
            if (!isInRoot(link.getKey())) {
                Path place = placeholders.path(link.getKey());
                disk.link(place, placeholders.path(link.getValue()));
                wanted.add(place);
            }
        }
        try (DirectoryStream<Path> present = Files.newDirectoryStream(placeholders.path("{links}"))) {
            for (Path link : present) {
                if (!wanted.contains(link) && Files.isSymbolicLink(link)) {
                    Files.deleteIfExists(link);
                }
            }
        }
    }

    private static boolean isInRoot(String template) {
        return template.startsWith("{root}/");
    }

    /** The links may be thousands, so a stamp stands for them. */
    private void updateRoot() throws IOException {
        Path root = placeholders.path("{root}");
        Map<Path, byte[]> files = new TreeMap<>();
        Map<Path, Path> links = new TreeMap<>();
        for (Map.Entry<String, String> file : plan.files.entrySet()) {
            files.put(placeholders.path(file.getKey()), utf8(placeholders.fill(file.getValue())));
        }
        if (plan.certificates != null) {
            files.put(placeholders.path(plan.certificates), Certificates.pem());
        }
        if (plan.hasStarter()) {
            ZoneFile zone = ZoneFile.ofDefault();
            files.put(root.resolve("usr/share/zoneinfo/" + zone.id), zone.bytes);
            files.put(root.resolve("etc/timezone"), utf8(zone.id + "\n"));
            links.put(root.resolve("etc/localtime"), Paths.get("../usr/share/zoneinfo/" + zone.id));
        }

        StringBuilder inputs = new StringBuilder(plan.digest + placeholders.fill("\0{libs}\0{root}\0"));
        files.values().forEach(content -> inputs.append(Disk.digest(content)));
        // A link, so that a backup that drops the links drops the stamp too.
        Path stampLink = root.resolve(".jnipack-stamp");
        Path stamp = Paths.get(Disk.digest(utf8(inputs.toString())));
        if (!Disk.isLinkTo(stampLink, stamp) || !files.keySet().stream().allMatch(Disk::exists)) {
            Files.deleteIfExists(stampLink);
            for (Map.Entry<String, String> link : plan.links.entrySet()) {
                if (isInRoot(link.getKey())) {
                    links.put(placeholders.path(link.getKey()), placeholders.path(link.getValue()));
                }
            }
            rebuild(files, links);
            disk.link(stampLink, stamp);
        }
        for (String template : plan.folders) {
            Disk.makeFolder(placeholders.path(template));
        }
    }

    /** Any step may be the last before a kill, and the next call then finishes the work. */
    private void rebuild(Map<Path, byte[]> files, Map<Path, Path> links) throws IOException {
        Inventory wanted = new Inventory(folder);
        files.forEach((place, content) -> wanted.add(place, Inventory.ofFile(content)));
        links.forEach((place, target) -> wanted.add(place, Inventory.ofLink(target)));
        Inventory finished = new Inventory(folder);
        finished.read(state.resolve("made"));
        Inventory ours = new Inventory(folder);
        ours.read(state.resolve("begun"));
        ours.addAll(finished);
        ours.addAll(wanted);
        disk.write(state.resolve("begun"), ours.bytes());

        Set<Path> places = wanted.places();
        Set<Path> stale = ours.places();
        stale.removeAll(places);
        Set<Path> cleared = inTheWay(stale, places);
        removeUntouched(cleared, ours);
        for (String template : plan.folders) {
            Disk.makeFolder(placeholders.path(template));
        }
        for (Map.Entry<Path, byte[]> file : files.entrySet()) {
            Path place = file.getKey();
            boolean planIsSame = finished.has(place, Inventory.ofFile(file.getValue()))
                    && !isAbove(place, cleared);
            if (!wanted.isUntouched(place) && makeWay(place, planIsSame, ours)) {
                disk.write(place, file.getValue());
            }
        }
        for (Map.Entry<Path, Path> link : links.entrySet()) {
            Path place = link.getKey();
            boolean planIsSame = finished.has(place, Inventory.ofLink(link.getValue()))
                    && !isAbove(place, cleared);
            if (!wanted.isUntouched(place) && makeWay(place, planIsSame, ours)) {
                disk.link(place, link.getValue());
            }
        }
        removeUntouched(stale, ours);
        disk.write(state.resolve("made"), wanted.bytes());
        Files.delete(state.resolve("begun"));
    }

    /** Then a folder there is the launcher's, from a plan that a kill left unfinished. */
    private static boolean isAbove(Path place, Set<Path> cleared) {
        return cleared.stream().anyMatch(below -> below.startsWith(place));
    }

    /** What a program put in a planned place stays until the plan for that place changes. */
    private static boolean makeWay(Path place, boolean planIsSame, Inventory ours) throws IOException {
        if (!Disk.exists(place) || ours.isUntouched(place)) {
            return true;
        }
        if (!planIsSame && !Files.isDirectory(place, LinkOption.NOFOLLOW_LINKS)) {
            Files.copy(place, Disk.unusedName(place), LinkOption.NOFOLLOW_LINKS);
        }
        return !planIsSame;
    }

    /** Takes out the stale paths above or below a wanted one. The rest go last: links may lead to them. */
    private static Set<Path> inTheWay(Set<Path> stale, Set<Path> wanted) {
        Set<Path> found = new HashSet<>();
        for (Path place : wanted) {
            for (Path above = place; above != null; above = above.getParent()) {
                if (stale.contains(above)) {
                    found.add(above);
                }
            }
        }
        for (Path place : stale) {
            for (Path above = place; above != null; above = above.getParent()) {
                if (wanted.contains(above)) {
                    found.add(place);
                }
            }
        }
        stale.removeAll(found);
        return found;
    }

    private static void removeUntouched(Set<Path> places, Inventory ours) throws IOException {
        for (Path place : places) {
            if (ours.isUntouched(place)) {
                Files.deleteIfExists(place);
            }
        }
    }

    private static byte[] utf8(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }
}
