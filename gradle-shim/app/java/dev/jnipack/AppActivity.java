// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import android.app.Activity;
import android.content.Intent;
import android.content.pm.ApplicationInfo;
import android.content.res.Configuration;
import android.os.Build;
import android.os.Bundle;
import android.util.Log;
import android.view.View;
import android.webkit.CookieManager;
import android.webkit.WebView;
import android.widget.FrameLayout;
import android.window.OnBackInvokedCallback;
import android.window.OnBackInvokedDispatcher;
import dev.jnipack.AppState.Phase;
import java.io.IOException;

/**
 * Shows the program that {@link AppService} runs, and starts that service. It may be the launcher activity, or be
 * started by another one. It reads nothing from its intent.
 */
public final class AppActivity extends Activity {
    private static final String PATH = "jnipack.path";

    private final Runnable watcher = this::render;
    private final AppResults results = new AppResults(this);
    /** Null if the asset is missing, which the service then reports. */
    private AppSettings settings;
    private AppPermissions permissions;
    private FrameLayout content;
    private AppPanel panel;
    /** The state that the page was made or last loaded for. */
    private AppState shown;
    private AppWebPage web;
    private TerminalPage terminal;
    /** Why there is no web view, or null. */
    private String noWebView;
    /** Where the next web view begins, or null for the settings' path. */
    private String resumedPath;
    /** An OnBackInvokedCallback while one is registered. Older versions of Android lack that type. */
    private Object backCallback;

    @Override
    protected void onCreate(Bundle saved) {
        super.onCreate(saved);
        try {
            settings = AppSettings.read(getAssets()::open);
            permissions = new AppPermissions(this, settings, results);
        } catch (IOException unreadable) {
            Log.e(AppService.TAG, unreadable.getMessage());
        }
        resumedPath = saved == null ? null : saved.getString(PATH);
        content = new FrameLayout(this);
        paint();
        setContentView(content);
        AppWindow.keepClear(getWindow(), content);
        AppService.WATCHERS.add(watcher);
        if (saved == null && permissions != null) {
            permissions.ask();
        }
        // A failure stays, to be read.
        if (saved == null && AppService.state().phase == Phase.ENDED) {
            AppService.start(this);
        }
    }

    @Override
    protected void onStart() {
        super.onStart();
        if (web != null && web.isDead) {
            loadAgain();
        } else if (web != null) {
            web.view.onResume();
        }
        if (AppService.state().phase == Phase.STOPPED) {
            AppService.start(this);
        }
        render();
    }

    @Override
    protected void onStop() {
        if (web != null && !web.isDead) {
            web.view.onPause();
            CookieManager.getInstance().flush();
        }
        super.onStop();
    }

    @Override
    protected void onSaveInstanceState(Bundle saved) {
        super.onSaveInstanceState(saved);
        saved.putString(PATH, web == null ? resumedPath : web.path);
    }

    @Override
    protected void onDestroy() {
        AppService.WATCHERS.remove(watcher);
        closePage();
        super.onDestroy();
    }

    @Override
    public void onConfigurationChanged(Configuration changed) {
        super.onConfigurationChanged(changed);
        paint();
        render();
    }

    @Override
    protected void onActivityResult(int request, int result, Intent answer) {
        results.answered(request, result, answer);
    }

    @Override
    public void onRequestPermissionsResult(int request, String[] names, int[] answers) {
        if (permissions != null) {
            permissions.answered(names, answers);
        }
    }

    @Override
    @SuppressWarnings("deprecation")
    public void onBackPressed() {
        if (canGoBack()) {
            web.goBack();
            render();
        } else {
            super.onBackPressed();
        }
    }

    private boolean canGoBack() {
        return web != null && AppService.state().phase == Phase.READY && web.canGoBack();
    }

    /** From Android 13. Without a callback, the gesture shows the screen that it will lead to. */
    private void offerBack() {
        if (Build.VERSION.SDK_INT >= 33 && canGoBack() != (backCallback != null)) {
            OnBackInvokedDispatcher dispatcher = getOnBackInvokedDispatcher();
            if (backCallback == null) {
                OnBackInvokedCallback callback = this::onBackPressed;
                dispatcher.registerOnBackInvokedCallback(OnBackInvokedDispatcher.PRIORITY_DEFAULT, callback);
                backCallback = callback;
            } else {
                dispatcher.unregisterOnBackInvokedCallback((OnBackInvokedCallback) backCallback);
                backCallback = null;
            }
        }
    }

    /** A view takes its colours from the theme once, so the panel is made anew. */
    private void paint() {
        int background = AppWindow.paint(this, settings != null && settings.isTerminal);
        content.removeView(panel);
        panel = new AppPanel(this, settings == null ? String.valueOf(getTitle()) : settings.name);
        panel.setBackgroundColor(background);
        content.addView(panel);
    }

    private void render() {
        AppState state = AppService.state();
        follow(state);
        if (noWebView != null) {
            panel.show("This app needs Android System WebView. Install, update or enable it.", noWebView, "Try again",
                    this::loadAgain);
        } else if (terminal != null || state.relay != null && web.problem == null && web.isLoaded) {
            panel.setVisibility(View.GONE);
        } else if (state.relay != null && web.problem != null) {
            panel.show(web.problem, "", "Try again", this::loadAgain);
        } else if (state.relay != null) {
            panel.showProgress("Loading\u2026");
        } else if (state.phase == Phase.STARTING) {
            panel.showProgress(state.message);
        } else {
            boolean isFault = state.phase == Phase.FAILED || state.phase == Phase.TROUBLED;
            panel.show(state.message, state.output, isFault ? "Try again" : "Start", () -> AppService.restart(this));
        }
        offerBack();
    }

    /** Keeps a page through the supervisor's restarts, and no longer, since the relay closes with the launch. */
    private void follow(AppState state) {
        AppState before = shown;
        shown = state;
        if (state == before || terminal != null && state.terminal == before.terminal) {
            return;
        }
        if (web != null && state.relay == web.relay && !web.isDead) {
            web.load();
        } else if (web == null || state.phase != Phase.TROUBLED) {
            closePage();
            openPage(state);
        }
    }

    private void loadAgain() {
        if (web != null && web.isDead) {
            resumedPath = web.path;
        } else if (web != null && !web.canGoBack()) {
            // There is no other way out of an address that keeps failing.
            web.path = settings.path;
        }
        shown = null;
        render();
    }

    private void openPage(AppState state) {
        noWebView = null;
        try {
            if (state.terminal != null) {
                terminal = new TerminalPage(this, state.terminal);
                content.addView(terminal, 0);
            } else if (state.relay != null) {
                String path = resumedPath == null ? settings.path : resumedPath;
                web = new AppWebPage(this, state.relay, settings.port, path, results, watcher);
                resumedPath = null;
                content.addView(web.view, 0);
                web.view.requestFocus();
            } else {
                return;
            }
            if ((getApplicationInfo().flags & ApplicationInfo.FLAG_DEBUGGABLE) != 0) {
                WebView.setWebContentsDebuggingEnabled(true);
            }
        } catch (RuntimeException missing) {
            // Its class differs between versions, and while the web view is being updated.
            Log.e(AppService.TAG, "cannot make a web view", missing);
            noWebView = missing.toString();
        }
    }

    private void closePage() {
        if (web != null) {
            content.removeView(web.view);
            web.close();
            web = null;
        }
        if (terminal != null) {
            content.removeView(terminal);
            terminal.close();
            terminal = null;
        }
    }
}
