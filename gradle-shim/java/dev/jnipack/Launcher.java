// jnipack shim version 2
package dev.jnipack;

import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Starts the programs that jnipack put into an app. It needs API level 26.
 *
 * <pre>{@code
 * Launcher launcher = new Launcher(
 *         new File(context.getApplicationInfo().nativeLibraryDir),
 *         new File(context.getNoBackupFilesDir(), "jnipack"),
 *         context.getAssets().open(Launcher.RECORD));
 * Process server = launcher.command("libopencode.so", "serve", "--port", "0").start();
 * }</pre>
 */
public final class Launcher {
    /** The record's name among the app's assets. */
    public static final String RECORD = "jnipack.json";

    private static final int VERSION = 2;
    private static final Pattern FOLDER = Pattern.compile("\\{(libs|home|tmp|links)\\}");

    private final File libraries;
    private final File folder;
    private final Map<?, ?> plan;

    /**
     * @param nativeLibraryDir where Android extracted the libraries; it moves at each update, so
     *     never keep it
     * @param privateDir a folder of the app's own, which gets {@code home}, {@code tmp} and {@code links}
     * @param record the content of {@link #RECORD}, which is read and closed
     */
    public Launcher(File nativeLibraryDir, File privateDir, InputStream record) throws IOException {
        libraries = nativeLibraryDir.getAbsoluteFile();
        folder = privateDir.getAbsoluteFile();
        try (Scanner text = new Scanner(record, "UTF-8").useDelimiter("\\A")) {
            plan = planOf((Map<?, ?>) new Json(text.next()).value());
        } catch (RuntimeException cause) {
            throw new IOException(RECORD + " is damaged: run `jnipack fetch` and build again", cause);
        }
    }

    /** Of several ABIs, Android extracted the one whose files are here. */
    private Map<?, ?> planOf(Map<?, ?> record) throws IOException {
        if (!record.get("format").equals("1") || Integer.parseInt((String) record.get("shim")) > VERSION) {
            throw new IOException(RECORD + " has a format that this Launcher does not know:"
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

    /** Remakes the links, and returns a command that is ready to start or to adjust. */
    public ProcessBuilder command(String program, String... arguments) throws IOException {
        Map<?, ?> start = (Map<?, ?>) ((Map<?, ?>) plan.get("programs")).get(program);
        if (start == null) {
            throw new FileNotFoundException(RECORD + " does not list " + program + " as a program");
        }
        remakeLinks();
        List<String> line = new ArrayList<>();
        for (Object word : (List<?>) start.get("argv")) {
            line.add(fill(word));
        }
        line.addAll(Arrays.asList(arguments));

        ProcessBuilder builder = new ProcessBuilder(line);
        for (Object name : (List<?>) start.get("unset")) {
            builder.environment().remove(name);
        }
        for (Map.Entry<?, ?> variable : ((Map<?, ?>) start.get("env")).entrySet()) {
            builder.environment().put((String) variable.getKey(), fill(variable.getValue()));
        }
        return builder.directory(new File(fill(start.get("cwd"))));
    }

    /** Puts the folders into a text of the plan, and makes those that it names. */
    private String fill(Object template) throws IOException {
        StringBuffer filled = new StringBuffer();
        Matcher name = FOLDER.matcher((String) template);
        while (name.find()) {
            Object place = name.group(1).equals("libs") ? libraries : subfolder(name.group(1));
            name.appendReplacement(filled, Matcher.quoteReplacement(place.toString()));
        }
        return name.appendTail(filled).toString();
    }

    /** Links change by rename, so a running program loses none. */
    private void remakeLinks() throws IOException {
        List<Path> wanted = new ArrayList<>();
        for (Map.Entry<?, ?> link : ((Map<?, ?>) plan.get("links")).entrySet()) {
            Path place = new File(fill(link.getKey())).toPath();
            Path fresh = subfolder("tmp").resolve("link-" + UUID.randomUUID());
            Files.createSymbolicLink(fresh, new File(fill(link.getValue())).toPath());
            Files.move(fresh, place, StandardCopyOption.ATOMIC_MOVE);
            wanted.add(place);
        }
        try (DirectoryStream<Path> present = Files.newDirectoryStream(subfolder("links"))) {
            for (Path link : present) {
                if (!wanted.contains(link) && Files.isSymbolicLink(link)) {
                    Files.deleteIfExists(link);
                }
            }
        }
    }

    private File path(Map<?, ?> file) {
        return new File(libraries, (String) file.get("name"));
    }

    private boolean isIntact(Map<?, ?> file) {
        return path(file).isFile() && file.get("size").equals(Long.toString(path(file).length()));
    }

    private Path subfolder(String name) throws IOException {
        return Files.createDirectories(new File(folder, name).toPath());
    }

    /** Java has no JSON reader of its own. Numbers and booleans stay text. */
    private static final class Json {
        private final String text;
        private int at;

        Json(String text) {
            this.text = text;
        }

        Object value() {
            if (take('{')) {
                Map<Object, Object> object = new HashMap<>();
                while (!take('}')) {
                    object.put(value(), value());
                }
                return object;
            } else if (take('[')) {
                List<Object> list = new ArrayList<>();
                while (!take(']')) {
                    list.add(value());
                }
                return list;
            }
            StringBuilder word = new StringBuilder();
            if (take('"')) {
                for (char c; (c = text.charAt(at++)) != '"'; ) {
                    word.append(c == '\\' ? escaped() : c);
                }
                return word.toString();
            }
            do {
                word.append(text.charAt(at++));
            } while (",]} \t\r\n".indexOf(text.charAt(at)) < 0);
            return word.toString().equals("null") ? null : word.toString();
        }

        private char escaped() {
            char c = text.charAt(at++);
            return c == 'u'
                    ? (char) Integer.parseInt(text.substring(at, at += 4), 16)
                    : "\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(c));
        }

        private boolean take(char wanted) {
            while (",: \t\r\n\uFEFF".indexOf(text.charAt(at)) >= 0) {
                at++;
            }
            boolean found = text.charAt(at) == wanted;
            at += found ? 1 : 0;
            return found;
        }
    }
}
