// Text from a soft keyboard. Android's keyboards send no keys: they edit a field, and hold a word back as a
// composition until it ends. xterm.js waits for that end, but a program needs each letter at once. So every edit
// of the field is repeated to the program, as deletions and new text.
"use strict";

/** Returns `paste`, and `forgetWord` for when the cursor moves by other means than the keyboard. */
function followSoftKeyboard(terminal) {
  const KEY_OF_A_COMPOSITION = 229;
  // A keyboard reports no deletion in an empty field.
  const FILLER = " ".repeat(16);
  const field = terminal.textarea;
  let before = "";
  let isComposing = false;

  function forgetWord() {
    isComposing = false;
    // One edit may bring several input events.
    before = FILLER;
    if (field.value !== FILLER) field.value = FILLER;
    field.setSelectionRange(FILLER.length, FILLER.length);
  }

  function paste(text) {
    // With an ESC, pasted text could end its brackets and be run.
    if (text) terminal.paste(text.replace(/\x1b/g, ""));
    forgetWord();
  }

  function repeatEdit() {
    // The browser swaps spaces for no-break ones as it edits.
    const [old, now] = [before, field.value].map(text => Array.from(text.replace(/\u00a0/g, " ")));
    before = field.value;
    let same = 0;
    while (same < old.length && old[same] === now[same]) same++;
    const added = now.slice(same).join("");
    if (same < old.length) terminal.input("\x7f".repeat(old.length - same));
    // A keyboard's own clipboard types whole lines, which a shell must not run unasked.
    if (/\n[^]|[^]\n/.test(added)) paste(added);
    else if (added) terminal.input(added.replace("\n", "\r"));
    if (added.includes("\n") || !field.value.startsWith(FILLER.slice(FILLER.length / 2))) forgetWord();
  }

  // Listening above the field, and before it, keeps an event from xterm.js.
  function take(type, listener = () => {}, isMeant = () => true) {
    terminal.element.addEventListener(type, event => {
      if (!isMeant(event)) return;
      event.stopPropagation();
      listener(event);
    }, true);
  }
  take("keydown", undefined, event => event.keyCode === KEY_OF_A_COMPOSITION);
  take("keypress");
  take("compositionstart", () => (isComposing = true));
  take("compositionupdate");
  take("compositionend", () => (isComposing = false));
  take("beforeinput", () => (before = field.value));
  take("input", repeatEdit);
  take("paste", event => {
    event.preventDefault();
    paste(event.clipboardData.getData("text/plain"));
  });

  terminal.onKey(forgetWord);
  field.addEventListener("focus", forgetWord);
  field.setAttribute("autocomplete", "off");
  // An edit in the field's middle has no counterpart.
  document.addEventListener("selectionchange", () => {
    if (!isComposing && field.selectionEnd < field.value.length) forgetWord();
  });
  return { forgetWord, paste };
}
