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

    private final File libraries;
    private final File folder;
    private final List<Map<?, ?>> files = new ArrayList<>();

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
            Map<?, ?> document = (Map<?, ?>) new Json(text.next()).value();
            if (!document.get("format").equals("1")) {
                throw new IOException(RECORD + " has a format that this Launcher does not know:"
                        + " take the Launcher.java of the jnipack that wrote it");
            }
            for (Object file : (List<?>) document.get("files")) {
                files.add((Map<?, ?>) file);
            }
        } catch (RuntimeException cause) {
            throw new IOException(RECORD + " is damaged: run `jnipack fetch` and build again", cause);
        }
        // Of several ABIs, Android extracted the one whose files are here.
        for (Map<?, ?> candidate : files) {
            List<Map<?, ?>> ofAbi = new ArrayList<>(files);
            ofAbi.removeIf(file -> !file.get("abi").equals(candidate.get("abi")));
            if (ofAbi.stream().allMatch(this::isIntact)) {
                files.retainAll(ofAbi);
                return;
            }
        }
        for (Map<?, ?> file : files) {
            if (!path(file).isFile()) {
                throw new FileNotFoundException(path(file) + " was not extracted: set"
                        + " useLegacyPackaging, and build for this device's ABI");
            } else if (!isIntact(file)) {
                throw new IOException(path(file) + " is not the size that was staged: if the build"
                        + " stripped it, list it in keepDebugSymbols");
            }
        }
    }

    /** Remakes the links, and returns a command that is ready to start or to adjust. */
    public ProcessBuilder command(String program, String... arguments) throws IOException {
        Map<?, ?> file = find("name", program);
        Object launch = file.get("launch");
        if (launch == null) {
            throw new IOException(RECORD + " does not list " + program + " as a program");
        }
        List<String> line = new ArrayList<>();
        if (launch.equals("loader")) {
            line.add(path(find("role", "loader")).getPath());
        }
        line.add(path(file).getPath());
        line.addAll(Arrays.asList(arguments));

        ProcessBuilder builder = new ProcessBuilder(line);
        Map<String, String> environment = builder.environment();
        // Android's own preloads are built for its libc, and would break musl.
        environment.remove("LD_PRELOAD");
        environment.put("LD_LIBRARY_PATH", remakeLinks() + ":" + libraries);
        environment.put("HOME", subfolder("home").toString());
        environment.put("TMPDIR", subfolder("tmp").toString());
        environment.put("BUN_TMPDIR", subfolder("tmp").toString());
        // Such a program names its loader by a relative path.
        return builder.directory(launch.equals("from-library-dir") ? libraries : subfolder("home").toFile());
    }

    /** musl finds a library by its file name alone. Links change by rename, so a running program loses none. */
    private Path remakeLinks() throws IOException {
        Path links = subfolder("links");
        List<Path> wanted = new ArrayList<>();
        for (Map<?, ?> file : files) {
            for (Object name : (List<?>) file.get("provides")) {
                Path link = links.resolve((String) name);
                Path fresh = subfolder("tmp").resolve("link-" + UUID.randomUUID());
                Files.move(Files.createSymbolicLink(fresh, path(file).toPath()), link, StandardCopyOption.ATOMIC_MOVE);
                wanted.add(link);
            }
        }
        try (DirectoryStream<Path> present = Files.newDirectoryStream(links)) {
            for (Path link : present) {
                if (!wanted.contains(link) && Files.isSymbolicLink(link)) {
                    Files.deleteIfExists(link);
                }
            }
        }
        return links;
    }

    private Map<?, ?> find(String key, String value) throws IOException {
        for (Map<?, ?> file : files) {
            if (value.equals(file.get(key))) {
                return file;
            }
        }
        throw new FileNotFoundException(RECORD + " lists no file whose " + key + " is " + value);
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
