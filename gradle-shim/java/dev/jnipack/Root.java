// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Keeps the programs' root, and the folder of library links, as the plan says. */
final class Root {
    /** A file lock excludes only other processes, and closing any handle of its file releases it. */
    private static final Object THREADS = new Object();

    private final Path state;
    private final Plan plan;
    private final Placeholders placeholders;
    private final Disk disk;

    Root(Path folder, Plan plan, Placeholders placeholders) {
        this.plan = plan;
        this.placeholders = placeholders;
        state = folder.resolve("state");
        disk = new Disk(state.resolve("new"));
    }

    void update() throws IOException {
        synchronized (THREADS) {
            placeholders.fill("{links}");
            Files.createDirectories(state);
            try (RandomAccessFile lock = new RandomAccessFile(state.resolve("lock").toFile(), "rw")) {
                lock.getChannel().lock();
                updateLibraryLinks();
                if (plan.hasStarter() || Files.exists(state.resolve("made"))) {
                    updateRoot();
                }
            }
        }
    }

    List<Conflict> conflicts() throws IOException {
        update();
        return Conflict.read(state.resolveSibling("root"), state);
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

    /** The links and the archives' files may be thousands, so a stamp stands for them. */
    private void updateRoot() throws IOException {
        Path root = placeholders.path("{root}");
        Map<Path, byte[]> files = new TreeMap<>();
        Map<Path, Path> links = new TreeMap<>();
        for (Map.Entry<String, String> file : plan.files.entrySet()) {
            files.put(placeholders.path(file.getKey()), utf8(placeholders.fill(file.getValue())));
        }
        if (plan.certificates != null) {
            Certificates trusted = Certificates.ofPlatform();
            files.put(placeholders.path(plan.certificates), trusted.pem);
            if (plan.javaKeystore != null) {
                files.put(placeholders.path(plan.javaKeystore), trusted.keystore);
            }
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
        List<Path> folders = paths(plan.folders);
        List<Path> volumes = paths(plan.volumes);
        List<Path> imageFolders = paths(plan.imageFolders);
        if (Disk.isLinkTo(stampLink, stamp) && files.keySet().stream().allMatch(Disk::exists)
                && folders.stream().allMatch(Files::isDirectory)
                && volumes.stream().allMatch(Disk::exists) && imageFolders.stream().allMatch(Disk::exists)) {
            return;
        }

        for (Map.Entry<String, String> link : plan.links.entrySet()) {
            if (isInRoot(link.getKey())) {
                links.put(placeholders.path(link.getKey()), placeholders.path(link.getValue()));
            }
        }
        RootUpdate update = new RootUpdate(root, state, disk);
        folders.forEach(place -> update.add(place, Content.FOLDER));
        files.forEach(update::addFile);
        links.forEach((place, target) -> update.add(place, Content.ofLink(target)));
        Disk.makeRealFolder(root);
        if (!Files.isSymbolicLink(stampLink)) {
            new RootHistory(new Place(root), state, disk).forgetWhatWasLost();
        }
        disk.link(stampLink, Paths.get("updating"));
        update.apply(plan.archives, volumes);
        for (Path folder : imageFolders) {
            if (!Disk.exists(folder)) {
                Files.createDirectories(folder);
            }
        }
        disk.link(stampLink, stamp);
    }

    private List<Path> paths(List<String> templates) throws IOException {
        List<Path> paths = new ArrayList<>();
        for (String template : templates) {
            paths.add(placeholders.path(template));
        }
        return paths;
    }

    private static byte[] utf8(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }
}
