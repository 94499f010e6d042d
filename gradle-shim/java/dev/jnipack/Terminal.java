// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.File;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * A pseudo-terminal for a supervised program, which the starter opens (its pty.c). It needs API level 26.
 *
 * <pre>{@code
 * Terminal terminal = new Terminal(24, 80, bytes -> screen.show(bytes));
 * Supervisor shell = new Supervisor("shell", () -> launcher.command("bash")).terminal(terminal).start();
 * terminal.write("ls\r".getBytes(UTF_8));
 * }</pre>
 *
 * Any thread may call any method, and none blocks.
 */
public final class Terminal {
    /** What shows the output: an emulator of {@code xterm-256color}. */
    public interface Screen {
        /**
         * Called on a thread of its own. The program waits for as long as this blocks, and still gets input.
         *
         * @param bytes may start or end within a character or an escape sequence
         */
        void show(byte[] bytes);
    }

    private static final int LONGEST_SIDE = 0xffff;
    private static final int HEADER_BYTES = 5;
    /** Ends the thread that writes a run's frames. */
    private static final byte[] LAST_FRAME = {};

    private final Screen screen;
    /** What the starter has yet to be sent. Null between two runs. */
    private BlockingQueue<byte[]> frames = new LinkedBlockingQueue<>();
    private int rows;
    private int columns;

    public Terminal(int rows, int columns, Screen screen) {
        this.screen = screen;
        setSize(rows, columns);
    }

    /** Types these bytes. Those before the first run wait for it, and those between two runs are dropped. */
    public synchronized void write(byte[] bytes) {
        send(ByteBuffer.allocate(HEADER_BYTES + bytes.length).put((byte) 'd').putInt(bytes.length).put(bytes));
    }

    /** The program gets SIGWINCH if the size is new. Later runs start with it. */
    public synchronized void resize(int rows, int columns) {
        setSize(rows, columns);
        send(ByteBuffer.allocate(HEADER_BYTES).put((byte) 's').putShort((short) rows).putShort((short) columns));
    }

    private void setSize(int rows, int columns) {
        if (rows < 1 || columns < 1 || rows > LONGEST_SIDE || columns > LONGEST_SIDE) {
            throw new IllegalArgumentException("a terminal has 1 to " + LONGEST_SIDE + " rows and columns, not "
                    + rows + " and " + columns);
        }
        this.rows = rows;
        this.columns = columns;
    }

    private void send(ByteBuffer frame) {
        if (frames != null) {
            frames.add(frame.array());
        }
    }

    /** The command that runs {@code given} on a terminal. Input from now on is that run's. */
    synchronized ProcessBuilder around(ProcessBuilder given) throws IOException {
        List<String> line = new ArrayList<>(given.command());
        File starter = ProcessFamily.starterBeside(line.get(0));
        if (starter == null) {
            throw new IOException("a terminal needs the starter, libjnipack.so, beside " + line.get(0)
                    + ": take the command from Launcher.command, in a bundle that has a Linux program");
        }
        line.addAll(0, Arrays.asList(
                starter.getPath(), "--terminal", Integer.toString(rows), Integer.toString(columns)));
        ProcessBuilder builder = new ProcessBuilder(line).directory(given.directory());
        Map<String, String> environment = builder.environment();
        environment.clear();
        environment.put("TERM", Terminfo.NAME);
        environment.put("COLORTERM", "truecolor");
        if (!Terminfo.isInRootOf(given.command())) {
            environment.put("TERMINFO", Terminfo.ENTRY);
        }
        environment.putAll(given.environment());
        if (frames == null) {
            frames = new LinkedBlockingQueue<>();
        }
        return builder;
    }

    /** Feeds a process of {@link #around}. Returns its output, which the screen gets as it is read. */
    synchronized InputStream connect(Process process) {
        BlockingQueue<byte[]> queue = frames;
        Thread writer = new Thread(() -> feed(queue, process.getOutputStream()), "jnipack-input");
        writer.setDaemon(true);
        writer.start();
        return new FilterInputStream(process.getInputStream()) {
            @Override
            public int read(byte[] buffer, int offset, int most) throws IOException {
                int length = in.read(buffer, offset, most);
                if (length > 0) {
                    screen.show(Arrays.copyOfRange(buffer, offset, offset + length));
                }
                return length;
            }
        };
    }

    /** Call it once the run's processes have ended. */
    synchronized void disconnect() {
        if (frames != null) {
            frames.add(LAST_FRAME);
            frames = null;
        }
    }

    private static void feed(BlockingQueue<byte[]> queue, OutputStream stream) {
        try (OutputStream starter = stream) {
            for (byte[] frame; (frame = queue.take()) != LAST_FRAME; ) {
                starter.write(frame);
                starter.flush();
            }
        } catch (IOException | InterruptedException ended) {
            // The supervisor reports the program's end.
        }
    }
}
