// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.File;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.TreeMap;

/** What the record says of this device's ABI. Its texts still hold their placeholders. */
final class Plan {
    /** A record has 5 for an image and 6 for archives among the libraries, which earlier launchers so refuse. */
    private static final int VERSION = 6;
    private static final int MOST_NAMES_SHOWN = 20;

    /** Changes whenever the record does. */
    final String digest;
    final List<String> folders;
    /** Each link's target. */
    final Map<String, String> links;
    /** Each file's text. */
    final Map<String, String> files;
    /** Where the trusted certificates go, or null. */
    final String certificates;
    /** Where they go as Java's keystore, or null. */
    final String javaKeystore;
    /** What to unpack into the root: the downloads' files, and then the project's own if it has any. */
    final List<Archive> archives = new ArrayList<>();
    /** An image's volumes. */
    final List<String> volumes;
    /** The other folders that an image needs. They may lie behind its links. */
    final List<String> imageFolders;
    /** Where each of an image's ports below 1024 really listens. */
    final Map<String, String> ports;

    private final Path libraries;
    private final Map<String, Program> programs = new TreeMap<>();
    /** The path of each of the archives' commands. */
    private final Map<String, String> commands;
    private final Program anyPath;

    static final class Program {
        final List<String> argv;
        /** An image's Cmd, which the caller's arguments replace. */
        final List<String> defaultArguments;
        final List<String> unset;
        final Map<String, String> env;
        final String cwd;

        Program(Map<?, ?> json) {
            argv = list(json.get("argv"));
            defaultArguments = list(json.get("default_arguments"));
            unset = list(json.get("unset"));
            env = map(json.get("env"));
            cwd = (String) json.get("cwd");
        }

        /** Whether the line ends with the starter's own options. */
        boolean namesNoProgram() {
            return defaultArguments.isEmpty() && argv.indexOf("--") == argv.size() - 1;
        }
    }

    Plan(Path libraries, InputStream record, Launcher.Assets assets) throws IOException {
        this.libraries = libraries;
        try (Scanner scanner = new Scanner(record, "UTF-8").useDelimiter("\\A")) {
            String text = scanner.next();
            Map<?, ?> plan = planOf((Map<?, ?>) new Json(text).value());
            digest = Disk.digest(text.getBytes(StandardCharsets.UTF_8));
            folders = list(plan.get("folders"));
            links = map(plan.get("links"));
            files = map(plan.get("files"));
            certificates = (String) plan.get("certificates");
            javaKeystore = (String) plan.get("java_keystore");
            for (String key : new String[] {"archive", "own_archive"}) {
                if (plan.get(key) != null) {
                    Map<?, ?> archive = (Map<?, ?>) plan.get(key);
                    boolean isLibrary = ((String) archive.get("asset")).endsWith(".so");
                    archives.add(new Archive(archive, isLibrary ? name -> new FileInputStream(libraries.resolve(name).toFile()) : assets));
                }
            }
            Map<?, ?> image = plan.get("image") == null ? Collections.emptyMap() : (Map<?, ?>) plan.get("image");
            volumes = list(image.get("volumes"));
            imageFolders = list(image.get("folders"));
            ports = map(image.get("ports"));
            commands = map(plan.get("commands"));
            for (Map.Entry<?, ?> program : ((Map<?, ?>) plan.get("programs")).entrySet()) {
                programs.put((String) program.getKey(), new Program((Map<?, ?>) program.getValue()));
            }
            anyPath = plan.get("any_path") == null ? null : new Program((Map<?, ?>) plan.get("any_path"));
        } catch (RuntimeException cause) {
            throw new IOException(Launcher.RECORD + " is damaged: run `jnipack fetch` and build again", cause);
        }
    }

    /** The path to append to the program's command line, or null if that line names the file. */
    String pathOf(String program) {
        return program.contains("/") ? program : commands.get(program);
    }

    boolean hasStarter() {
        return anyPath != null;
    }

    Program program(String name) throws FileNotFoundException {
        boolean isByPath = pathOf(name) != null;
        if (isByPath && !hasStarter()) {
            throw new FileNotFoundException("only the starter can start a path such as " + name
                    + ", and no program in " + Launcher.RECORD + " uses it");
        }
        Program program = isByPath ? anyPath : programs.get(name);
        if (program == null) {
            throw new FileNotFoundException(Launcher.RECORD + " does not list " + name
                    + " as a program or a command; " + namesLike(name));
        }
        return program;
    }

    /** Packages bring hundreds. Then those must do that stand next to it in the alphabet. */
    private String namesLike(String name) {
        List<String> names = new ArrayList<>(programs.keySet());
        names.addAll(commands.keySet());
        Collections.sort(names);
        if (names.size() <= MOST_NAMES_SHOWN) {
            return "it has " + names;
        }
        int at = -Collections.binarySearch(names, name) - 1;
        return "the nearest are " + names.subList(Math.max(at - 4, 0), Math.min(at + 4, names.size()));
    }

    /** Of several ABIs, Android extracted the one whose files are here. */
    private Map<?, ?> planOf(Map<?, ?> record) throws IOException {
        if (!record.get("format").equals("1") || Integer.parseInt((String) record.get("shim")) > VERSION) {
            throw new IOException(Launcher.RECORD + " has a format that this Launcher does not know:"
                    + " run `jnipack init --update`");
        }
        List<Map<?, ?>> files = new ArrayList<>();
        for (Object file : (List<?>) record.get("files")) {
            files.add((Map<?, ?>) file);
        }
        for (Map.Entry<?, ?> abi : ((Map<?, ?>) record.get("plans")).entrySet()) {
            if (files.stream().filter(file -> file.get("abi").equals(abi.getKey())).allMatch(this::isIntact)) {
                return (Map<?, ?>) abi.getValue();
            }
        }
        Map<?, ?> file = files.stream().filter(candidate -> !isIntact(candidate)).findFirst().get();
        if (!path(file).isFile()) {
            throw new FileNotFoundException(path(file) + " was not extracted: set"
                    + " useLegacyPackaging, and build for this device's ABI");
        }
        throw new IOException(path(file) + " is not the size that was staged: if the build"
                + " stripped it, list it in keepDebugSymbols");
    }

    private File path(Map<?, ?> file) {
        return libraries.resolve((String) file.get("name")).toFile();
    }

    private boolean isIntact(Map<?, ?> file) {
        return path(file).isFile() && file.get("size").equals(Long.toString(path(file).length()));
    }

    /** The record leaves out what is empty. */
    private static List<String> list(Object json) {
        List<String> list = new ArrayList<>();
        if (json != null) {
            ((List<?>) json).forEach(item -> list.add((String) item));
        }
        return list;
    }

    private static Map<String, String> map(Object json) {
        Map<String, String> map = new TreeMap<>();
        if (json != null) {
            ((Map<?, ?>) json).forEach((key, value) -> map.put((String) key, (String) value));
        }
        return map;
    }
}
