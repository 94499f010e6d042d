// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Starts the commands that jnipack asks for through the {@link Launcher}, one at a time, and judges nothing.
 * jnipack's side is sites/adb/agent.rs, which describes each request.
 */
final class ProbeAgent {
    /** The key of the instrumentation's status that holds the port and the token. */
    static final String ADDRESS_KEY = "jnipack-agent";

    private static final char REQUEST = 'Q';
    private static final char INPUT = '0';
    private static final char END_OF_INPUT = 'Z';
    private static final char DONE = 'D';
    private static final char FAILED = 'F';

    private final File libraries;
    /** Holds each probe's folders, and nothing else. */
    private final Path folder;
    private final Launcher.Assets assets;
    private ProcessBuilder command;
    private ProbeProgram program;

    ProbeAgent(File libraries, File privateDir, Launcher.Assets assets) {
        this.libraries = libraries;
        this.assets = assets;
        folder = privateDir.toPath().resolve("probes");
    }

    /** Serves one run, and leaves no process and no file however that ends. */
    void serve(Consumer<String> announce) throws IOException, InterruptedException {
        try (ProbeConnection host = ProbeConnection.await(announce)) {
            for (int letter; (letter = host.readLetter()) >= 0; ) {
                byte[] body = host.readBody();
                if (letter == REQUEST) {
                    answer((Map<?, ?>) new Json(new String(body, UTF_8)).value(), host);
                } else if (letter == INPUT && program != null) {
                    program.write(body);
                } else if (letter == END_OF_INPUT && program != null) {
                    program.closeInput();
                }
            }
        } finally {
            clear();
        }
    }

    private void answer(Map<?, ?> request, ProbeConnection host) throws IOException, InterruptedException {
        String result;
        try {
            result = perform(request, host);
        } catch (IOException | RuntimeException failure) {
            String cause = failure.getCause() == null ? "" : ", after " + failure.getCause();
            host.send(FAILED, (failure + cause).getBytes(UTF_8));
            return;
        }
        host.send(DONE, result.getBytes(UTF_8));
    }

    private String perform(Map<?, ?> request, ProbeConnection host) throws IOException, InterruptedException {
        switch ((String) request.get("do")) {
            case "describe":
                return new Placeholders(libraries.toPath(), folder).fill("{uid}\n{gid}\n") + folder;
            case "prepare":
                prepare(request);
                return "";
            case "read":
                return read(path(request), Integer.parseInt((String) request.get("most")));
            case "write":
                Files.deleteIfExists(path(request));
                Files.write(path(request), Base64.getDecoder().decode((String) request.get("base64")));
                return "";
            case "start":
                program = new ProbeProgram(command, Long.parseLong((String) request.get("grace_millis")), host);
                return "";
            case "stop":
                return Boolean.toString(stop());
            default:
                throw new IOException("no such request: " + request.get("do"));
        }
    }

    private static Path path(Map<?, ?> request) {
        return Paths.get((String) request.get("path"));
    }

    private void prepare(Map<?, ?> request) throws IOException, InterruptedException {
        clear();
        Launcher launcher = new Launcher(libraries, path(request).toFile(), assets);
        String[] arguments = ((List<?>) request.get("arguments")).toArray(new String[0]);
        command = launcher.command((String) request.get("program"), arguments);
        ((Map<?, ?>) request.get("env"))
                .forEach((name, value) -> command.environment().put((String) name, (String) value));
    }

    private static String read(Path path, int most) throws IOException {
        if (!Files.isRegularFile(path)) {
            return "";
        }
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "r")) {
            byte[] start = new byte[(int) Math.min(file.length(), most)];
            file.readFully(start);
            return new String(start, UTF_8);
        }
    }

    private boolean stop() throws IOException, InterruptedException {
        ProbeProgram running = program;
        program = null;
        return running != null && running.stop();
    }

    /** Removes the last probe's remains, or those of a run that was killed. */
    private void clear() throws IOException, InterruptedException {
        stop();
        if (Disk.exists(folder)) {
            openFolders(folder);
            Disk.deleteTree(folder);
        }
    }

    /** Programs make read-only folders, as Go does for its modules. */
    private static void openFolders(Path place) throws IOException {
        if (Disk.isRealFolder(place)) {
            Files.setPosixFilePermissions(place, PosixFilePermissions.fromString("rwx------"));
            try (DirectoryStream<Path> entries = Files.newDirectoryStream(place)) {
                for (Path entry : entries) {
                    openFolders(entry);
                }
            }
        }
    }
}
