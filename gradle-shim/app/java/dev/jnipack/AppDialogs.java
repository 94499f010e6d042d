// jnipack shim version 4
// SPDX-License-Identifier: MIT OR Apache-2.0
package dev.jnipack;

import android.app.AlertDialog;
import android.net.Uri;
import android.webkit.JsPromptResult;
import android.webkit.JsResult;
import android.webkit.ValueCallback;
import android.webkit.WebChromeClient;
import android.webkit.WebView;
import android.widget.EditText;

/** What a page asks the user. Android's own dialogs would show the relay's secret name as their title. */
final class AppDialogs extends WebChromeClient {
    private final AppFiles files;
    private AlertDialog open;

    AppDialogs(AppFiles files) {
        this.files = files;
    }

    /** Answers an open dialog with "no", since the page waits for it. */
    void cancel() {
        if (open != null && open.isShowing()) {
            open.cancel();
        }
    }

    @Override
    public boolean onShowFileChooser(WebView view, ValueCallback<Uri[]> then, FileChooserParams wish) {
        files.upload(wish, then);
        return true;
    }

    @Override
    public boolean onJsAlert(WebView view, String url, String message, JsResult result) {
        open = dialog(view, message, result, result::confirm).show();
        return true;
    }

    @Override
    public boolean onJsConfirm(WebView view, String url, String message, JsResult result) {
        open = question(view, message, result, result::confirm).show();
        return true;
    }

    @Override
    public boolean onJsBeforeUnload(WebView view, String url, String message, JsResult result) {
        return onJsConfirm(view, url, "Leave this page? Changes may not be saved.", result);
    }

    @Override
    public boolean onJsPrompt(WebView view, String url, String message, String proposal, JsPromptResult result) {
        EditText field = new EditText(view.getContext());
        field.setSingleLine();
        field.setText(proposal);
        field.setSelectAllOnFocus(true);
        open = question(view, message, result, () -> result.confirm(field.getText().toString())).setView(field).show();
        return true;
    }

    private static AlertDialog.Builder question(WebView view, String message, JsResult result, Runnable onYes) {
        return dialog(view, message, result, onYes)
                .setNegativeButton(android.R.string.cancel, (dialog, button) -> result.cancel());
    }

    private static AlertDialog.Builder dialog(WebView view, String message, JsResult result, Runnable onYes) {
        return new AlertDialog.Builder(view.getContext()).setMessage(message)
                .setOnCancelListener(dialog -> result.cancel())
                .setPositiveButton(android.R.string.ok, (dialog, button) -> onYes.run());
    }
}
