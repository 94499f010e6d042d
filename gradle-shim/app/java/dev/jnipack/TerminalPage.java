// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import android.content.ActivityNotFoundException;
import android.content.ClipData;
import android.content.ClipboardManager;
import android.content.Context;
import android.content.Intent;
import android.graphics.Color;
import android.net.Uri;
import android.os.Handler;
import android.os.Looper;
import android.webkit.RenderProcessGoneDetail;
import android.webkit.WebMessage;
import android.webkit.WebMessagePort;
import android.webkit.WebResourceRequest;
import android.webkit.WebResourceResponse;
import android.webkit.WebSettings;
import android.webkit.WebView;
import android.webkit.WebViewClient;
import android.widget.FrameLayout;
import android.widget.Toast;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;

/**
 * Shows a {@link TerminalSession} in a web view, which loads only the assets in jnipack-terminal. The two talk
 * through a message channel that is handed to that origin alone.
 */
final class TerminalPage extends FrameLayout {
    /** Android reserves this name for an app's assets. */
    private static final String ORIGIN = "https://appassets.androidplatform.net";
    private static final String FOLDER = "jnipack-terminal/";

    private final TerminalSession session;
    private final Handler mainThread = new Handler(Looper.getMainLooper());
    /** Null after {@link #close}. */
    private WebView web;
    /** Null until the page has loaded. */
    private Channel channel;

    TerminalPage(Context context, TerminalSession session) {
        super(context);
        this.session = session;
        setBackgroundColor(Color.BLACK);
        open();
    }

    /** The program runs on. */
    void close() {
        if (channel != null) {
            session.detach(channel);
            channel = null;
        }
        if (web != null) {
            removeView(web);
            web.destroy();
            web = null;
        }
    }

    private void open() {
        web = new WebView(getContext());
        web.setBackgroundColor(Color.BLACK);
        WebSettings settings = web.getSettings();
        settings.setJavaScriptEnabled(true);
        settings.setAllowFileAccess(false);
        settings.setAllowContentAccess(false);
        web.setWebViewClient(new Client());
        addView(web);
        web.loadUrl(ORIGIN + "/" + FOLDER + "index.html");
        web.requestFocus();
    }

    private final class Client extends WebViewClient {
        @Override
        public WebResourceResponse shouldInterceptRequest(WebView view, WebResourceRequest request) {
            String url = request.getUrl().toString();
            String name = url.substring(url.lastIndexOf('/') + 1);
            String type = name.endsWith(".js") ? "text/javascript" : name.endsWith(".css") ? "text/css" : "text/html";
            try {
                if (url.equals(ORIGIN + "/" + FOLDER + name)) {
                    return new WebResourceResponse(type, "UTF-8", getContext().getAssets().open(FOLDER + name));
                }
            } catch (IOException missing) {
                // It gets the same answer as another address.
            }
            InputStream nothing = new ByteArrayInputStream(new byte[0]);
            return new WebResourceResponse("text/plain", "UTF-8", 404, "Not Found", null, nothing);
        }

        @Override
        public boolean shouldOverrideUrlLoading(WebView view, WebResourceRequest request) {
            return true;
        }

        @Override
        public void onPageFinished(WebView view, String url) {
            if (view == web && channel == null) {
                WebMessagePort[] ends = view.createWebMessageChannel();
                channel = new Channel(ends[0]);
                view.postWebMessage(new WebMessage("terminal", new WebMessagePort[] {ends[1]}), Uri.parse(ORIGIN));
                session.attach(channel);
            }
        }

        /** Android ends a renderer when memory is short, and would end the app with it. */
        @Override
        public boolean onRenderProcessGone(WebView view, RenderProcessGoneDetail detail) {
            if (view == web) {
                close();
                open();
            }
            return true;
        }
    }

    private final class Channel extends WebMessagePort.WebMessageCallback implements TerminalSession.Page {
        private final WebMessagePort port;

        Channel(WebMessagePort port) {
            this.port = port;
            port.setWebMessageCallback(this, mainThread);
        }

        @Override
        public void onMessage(WebMessagePort from, WebMessage message) {
            session.receive(this, String.valueOf(message.getData()));
        }

        @Override
        public void send(String message) {
            mainThread.post(() -> {
                if (channel == this) {
                    port.postMessage(new WebMessage(message));
                }
            });
        }

        @Override
        public void openInBrowser(String url) {
            Intent intent = new Intent(Intent.ACTION_VIEW, Uri.parse(url)).addCategory(Intent.CATEGORY_BROWSABLE);
            try {
                getContext().startActivity(intent.addFlags(Intent.FLAG_ACTIVITY_NEW_TASK));
            } catch (ActivityNotFoundException none) {
                Toast.makeText(getContext(), "No browser is installed", Toast.LENGTH_SHORT).show();
            }
        }

        @Override
        public String clipboard() {
            ClipData clip = getContext().getSystemService(ClipboardManager.class).getPrimaryClip();
            boolean isEmpty = clip == null || clip.getItemCount() == 0;
            return isEmpty ? "" : clip.getItemAt(0).coerceToText(getContext()).toString();
        }
    }
}
