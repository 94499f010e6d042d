// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import android.app.Activity;
import android.content.ActivityNotFoundException;
import android.content.Intent;
import android.net.Uri;
import android.webkit.CookieManager;
import android.webkit.RenderProcessGoneDetail;
import android.webkit.WebResourceError;
import android.webkit.WebResourceRequest;
import android.webkit.WebResourceResponse;
import android.webkit.WebSettings;
import android.webkit.WebView;
import android.webkit.WebViewClient;
import android.widget.Toast;
import java.io.ByteArrayInputStream;
import java.util.Collections;
import java.util.Map;

/** The program's page, in a web view that reaches it through the relay. */
final class AppWebPage extends WebViewClient {
    final Relay relay;
    final WebView view;
    /** Whether the web view has something to show. */
    boolean isLoaded;
    /** Why the page cannot be shown, or null. */
    String problem;
    /** Without its renderer, a web view can only be closed. */
    boolean isDead;
    /** The last address of the program's that was shown, without the origin. */
    String path;

    private final Activity activity;
    private final AppLinks links;
    private final AppDialogs dialogs;
    private final Runnable onChange;
    private boolean isClosed;

    /** Throws if the device has no web view. {@code onChange} hears of the fields above, and of the history. */
    AppWebPage(Activity activity, Relay relay, int port, String path, AppResults results, Runnable onChange) {
        this.activity = activity;
        this.relay = relay;
        this.path = path;
        this.onChange = onChange;
        links = new AppLinks(relay.origin(), port);
        view = new WebView(activity);
        WebSettings settings = view.getSettings();
        settings.setJavaScriptEnabled(true);
        settings.setDomStorageEnabled(true);
        settings.setAllowFileAccess(false);
        settings.setUseWideViewPort(true);
        settings.setLoadWithOverviewMode(true);
        settings.setBuiltInZoomControls(true);
        settings.setDisplayZoomControls(false);
        // With a single window, a link to a new one is followed like any other.
        settings.setSupportMultipleWindows(false);
        settings.setJavaScriptCanOpenWindowsAutomatically(true);

        AppFiles files = new AppFiles(view, results);
        dialogs = new AppDialogs(files);
        view.setWebViewClient(this);
        view.setWebChromeClient(dialogs);
        view.setDownloadListener((url, agent, disposition, type, length) -> {
            if (links.isOwn(url) || url.startsWith("blob:") || url.startsWith("data:")) {
                files.download(url, disposition, type);
            } else if (links.way(url, true, false) == AppLinks.Way.OUTSIDE) {
                openOutside(url);
            }
        });
        load();
    }

    /** The cookie is set each time, since a page's Clear-Site-Data removes it. */
    void load() {
        isLoaded = false;
        problem = null;
        CookieManager.getInstance().setCookie(relay.origin(), relay.cookie(), isSet -> {
            String url = relay.origin() + path;
            if (isClosed) {
                return;
            } else if (url.equals(view.getUrl())) {
                // To load an address with a fragment again would only scroll.
                view.reload();
            } else {
                view.loadUrl(url);
            }
        });
    }

    boolean canGoBack() {
        return !isDead && view.canGoBack();
    }

    void goBack() {
        problem = null;
        view.goBack();
    }

    /** Take the view out of its parent first. */
    void close() {
        isClosed = true;
        dialogs.cancel();
        view.destroy();
    }

    @Override
    public boolean shouldOverrideUrlLoading(WebView from, WebResourceRequest request) {
        String url = request.getUrl().toString();
        AppLinks.Way way = links.way(url, request.isForMainFrame(), request.hasGesture());
        if (way == AppLinks.Way.RELAYED) {
            view.loadUrl(links.throughRelay(url));
        } else if (way == AppLinks.Way.OUTSIDE) {
            openOutside(url);
        }
        if (way != AppLinks.Way.INSIDE && way != AppLinks.Way.RELAYED && request.isForMainFrame() && !isLoaded) {
            fail("The program's page leads out of the app.");
        }
        return way != AppLinks.Way.INSIDE;
    }

    @Override
    public WebResourceResponse shouldInterceptRequest(WebView from, WebResourceRequest request) {
        return links.isAnotherPort(request.getUrl().toString())
                ? new WebResourceResponse("text/plain", "UTF-8", 403, "Forbidden", Collections.emptyMap(),
                        new ByteArrayInputStream(new byte[0]))
                : null;
    }

    private void openOutside(String url) {
        try {
            activity.startActivity(new Intent(Intent.ACTION_VIEW, Uri.parse(url))
                    .addCategory(Intent.CATEGORY_BROWSABLE).addFlags(Intent.FLAG_ACTIVITY_NEW_TASK));
        } catch (ActivityNotFoundException | SecurityException none) {
            Toast.makeText(activity, "No app on this device opens that link", Toast.LENGTH_LONG).show();
        }
    }

    @Override
    public void onPageCommitVisible(WebView from, String url) {
        onPageFinished(from, url);
    }

    @Override
    public void onPageFinished(WebView from, String url) {
        view.evaluateJavascript(AppDownload.SCRIPT, null);
        isLoaded = true;
        onChange.run();
    }

    @Override
    public void doUpdateVisitedHistory(WebView from, String url, boolean isReload) {
        if (links.isOwn(url)) {
            path = url.substring(relay.origin().length());
        }
        onChange.run();
    }

    @Override
    public void onReceivedError(WebView from, WebResourceRequest request, WebResourceError error) {
        if (request.isForMainFrame()) {
            fail("The page did not load: " + error.getDescription());
        }
    }

    /** The program's own error pages are shown. The relay's have no link, and an empty one is blank. */
    @Override
    public void onReceivedHttpError(WebView from, WebResourceRequest request, WebResourceResponse response) {
        Map<String, String> headers = response.getResponseHeaders();
        boolean isEmpty = headers != null && headers.entrySet().stream().anyMatch(
                header -> "content-length".equalsIgnoreCase(header.getKey()) && "0".equals(header.getValue()));
        if (request.isForMainFrame() && (isEmpty || response.getStatusCode() >= 502)) {
            fail("The page did not load: HTTP status " + response.getStatusCode());
        }
    }

    /** Returning false would end the app, and the program with it. */
    @Override
    public boolean onRenderProcessGone(WebView from, RenderProcessGoneDetail detail) {
        isDead = true;
        fail("The page crashed, or Android closed it to free memory. The program still runs.");
        return true;
    }

    private void fail(String why) {
        problem = why;
        onChange.run();
    }
}
