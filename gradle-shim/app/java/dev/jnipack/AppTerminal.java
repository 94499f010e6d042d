// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import dev.jnipack.AppState.Phase;

/** A program with a terminal view. Its output holds what the user types, so none of it is logged. */
final class AppTerminal implements AppProgram.Run {
    private final Supervisor supervisor;
    private volatile AppState state;

    AppTerminal(AppLaunch launch, Runnable startAgain) {
        TerminalSession session = new TerminalSession(startAgain);
        state = AppState.onTerminal(Phase.READY, "Running", session);
        supervisor = session.supervisor("app", launch::command).onGiveUp(failure -> {
            session.ended(failure);
            if (failure instanceof Supervisor.ExitException) {
                int status = ((Supervisor.ExitException) failure).status;
                state = AppState.onTerminal(status == 0 ? Phase.ENDED : Phase.FAILED, AppState.exit(status), session);
            } else {
                state = AppState.cannotStart(failure);
            }
        }).start();
    }

    @Override
    public AppState look() {
        return state;
    }

    @Override
    public void stop() {
        supervisor.stop();
    }
}
