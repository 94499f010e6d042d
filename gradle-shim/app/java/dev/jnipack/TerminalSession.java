// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import java.io.IOException;
import java.util.Base64;
import java.util.function.BooleanSupplier;

/**
 * A program's terminal, and the page that shows it. Pages come and go, and the program runs on.
 *
 * <p>A message to or from the page is a word, a space and a text. terminal.js is the other side.
 */
final class TerminalSession {
    /** No method may block. */
    interface Page {
        /** Called on any thread. Messages must keep their order. */
        void send(String message);

        void openInBrowser(String url);

        String clipboard();
    }

    private static final int BACKLOG_BYTES = 512 * 1024;
    /** With {@link #MOST_UNSHOWN}, this bounds the output that the user waits through after Ctrl-C. */
    private static final int MESSAGE_BYTES = 32 * 1024;
    private static final int MOST_UNSHOWN = 3;
    /** A page that takes longer than this no longer holds the program up. */
    private static final long PATIENCE_MILLIS = 2000;

    private final Terminal terminal = new Terminal(24, 80, this::print);
    private final Runnable startAgain;
    private TerminalBacklog backlog = new TerminalBacklog(BACKLOG_BYTES);
    /** The message that tells a page whether the program runs. */
    private String state = "starting ";
    private boolean hasSize;
    /** A page has answered the program's queries before this position. */
    private long answered;

    /** Null if there is none. */
    private Page page;
    private boolean isWatched;
    /** The position of the page's next output, or -1 if its screen must be cleared first. */
    private long sent;
    private int unshownMessages;

    /** @param startAgain called when the user asks for that, on the thread that calls {@link #receive} */
    TerminalSession(Runnable startAgain) {
        this.startAgain = startAgain;
    }

    /** A supervisor for one run, not yet started. Another {@code onGiveUp} must call {@link #ended}. */
    Supervisor supervisor(String name, Supervisor.Command command) {
        Supervisor.Command onBlankScreen = () -> {
            ProcessBuilder builder = command.build();
            begin();
            return builder;
        };
        return new Supervisor(name, onBlankScreen).terminal(terminal).restarts(0, 0).onGiveUp(this::ended);
    }

    /** A program draws for the size that it starts with, and some give up if their first query has no answer. */
    private synchronized void begin() {
        await(() -> hasSize);
        backlog = new TerminalBacklog(BACKLOG_BYTES);
        answered = 0;
        sent = -1;
        sendOutput();
        setState("running ");
    }

    synchronized void ended(IOException failure) {
        setState("ended " + (failure instanceof Supervisor.ExitException
                ? "Exited with status " + ((Supervisor.ExitException) failure).status
                : failure.getMessage()));
    }

    /** The page replaces any earlier one, and gets output once it says that it is visible. */
    synchronized void attach(Page next) {
        close();
        page = next;
        sent = -1;
        unshownMessages = 0;
        page.send(state);
    }

    synchronized void detach(Page gone) {
        if (page == gone) {
            close();
        }
    }

    /** Lets go of the page. */
    synchronized void close() {
        page = null;
        isWatched = false;
        notifyAll();
    }

    /** Follows a message of the page. One that is malformed, or from a replaced page, does nothing. */
    void receive(Page from, String message) {
        int space = message.indexOf(' ');
        String word = message.substring(0, Math.max(space, 0));
        String text = message.substring(space + 1);
        if (word.equals("again") && takeRestart(from)) {
            startAgain.run();
            return;
        }
        try {
            follow(from, word, text);
        } catch (IllegalArgumentException malformed) {
            // It may hold what the user typed, so it is not logged.
        }
    }

    private synchronized boolean takeRestart(Page from) {
        boolean isDue = from == page && state.startsWith("ended ");
        if (isDue) {
            setState("starting ");
        }
        return isDue;
    }

    private synchronized void follow(Page from, String word, String text) {
        if (from != page) {
            return;
        }
        switch (word) {
            case "input":
                terminal.write(Base64.getDecoder().decode(text));
                return;
            case "size":
                int space = text.indexOf(' ');
                int rows = Integer.parseInt(text.substring(0, Math.max(space, 0)));
                terminal.resize(rows, Integer.parseInt(text.substring(space + 1)));
                hasSize = true;
                break;
            case "shown":
                unshownMessages = Math.max(0, unshownMessages - 1);
                isWatched = text.equals("visible");
                break;
            case "visibility":
                isWatched = text.equals("visible");
                break;
            case "link":
                if (text.matches("https?://[!-~]+")) {
                    page.openInBrowser(text);
                }
                return;
            case "paste":
                page.send("paste " + page.clipboard());
                return;
            default:
                return;
        }
        sendOutput();
        notifyAll();
    }

    /** Holds the program up while a visible page is behind. Without one, the backlog's oldest output is lost. */
    private synchronized void print(byte[] bytes) {
        if (!await(() -> !isWatched || backlog.end() - sent < MESSAGE_BYTES)) {
            isWatched = false;
        }
        backlog.add(bytes);
        sendOutput();
    }

    private void sendOutput() {
        if (isWatched && sent < backlog.start()) {
            sendBytes(backlog.start() == 0 ? "reset " : "gap ", backlog.preamble());
            sent = backlog.start();
        }
        while (isWatched && sent < backlog.end() && unshownMessages < MOST_UNSHOWN) {
            boolean isReplay = sent < answered;
            long to = Math.min(sent + MESSAGE_BYTES, isReplay ? answered : backlog.end());
            sendBytes(isReplay ? "replay " : "output ", backlog.read(sent, to));
            sent = to;
            answered = Math.max(answered, sent);
        }
    }

    private void sendBytes(String word, byte[] bytes) {
        unshownMessages++;
        page.send(word + Base64.getEncoder().encodeToString(bytes));
    }

    private void setState(String next) {
        state = next;
        if (page != null) {
            page.send(state);
        }
    }

    /** Call it with the lock. False if the page took too long. */
    private boolean await(BooleanSupplier condition) {
        for (long begun = System.nanoTime(); !condition.getAsBoolean(); ) {
            long left = PATIENCE_MILLIS - Supervisor.millisSince(begun);
            if (left <= 0) {
                return false;
            }
            try {
                wait(left);
            } catch (InterruptedException interrupted) {
                Thread.currentThread().interrupt();
                return false;
            }
        }
        return true;
    }
}
