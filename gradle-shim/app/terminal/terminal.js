// Joins xterm.js to TerminalSession.java, through the message port that the app hands over. A message is a word, a
// space and a text. Bytes are in base64, since a read may end within a character.
"use strict";

const byId = id => document.getElementById(id);

function showState(state, text) {
  document.body.dataset.state = state;
  byId("status").textContent = text;
}

function serve(terminal, port) {
  const REDRAW_MILLIS = 150;
  const SLOWEST_REDRAW_MILLIS = 1000;
  const send = (word, text = "") => port.postMessage(word + " " + text);
  const sendSize = () => send("size", terminal.rows + " " + terminal.cols);
  /** The output that xterm.js has yet to parse, by its word. */
  const unparsed = [];
  let redraw;
  let isNarrowed = false;

  const { forgetWord, paste } = followSoftKeyboard(terminal);
  const withControl = addKeyRow(terminal, byId("keys"), { beforeKey: forgetWord, paste: () => send("paste") });
  scrollByTouch(terminal, byId("screen"));
  offerLinks(terminal, url => send("link", url));

  terminal.onData(typed => {
    // An earlier page has answered the queries in a replay. Again, the answers would be taken for typing.
    if (unparsed[0] === "replay" && /^\x1b[[\]P]/.test(typed)) return;
    const text = withControl(typed);
    if (text !== typed) forgetWord();
    send("input", btoa(Array.from(new TextEncoder().encode(text), byte => String.fromCharCode(byte)).join("")));
  });
  terminal.onBinary(bytes => send("input", btoa(bytes)));
  terminal.onResize(sendSize);

  /** Kept output may lack its start, or be for another size. A program draws anew when its size changes. */
  function askForRedraw() {
    clearTimeout(redraw);
    redraw = setTimeout(() => {
      send("size", terminal.rows + " " + (terminal.cols - 1));
      isNarrowed = true;
      restoreSize(SLOWEST_REDRAW_MILLIS);
    }, REDRAW_MILLIS);
  }

  /** Too soon, and the program would see only the size that it had. */
  function restoreSize(millis) {
    clearTimeout(redraw);
    redraw = setTimeout(() => {
      isNarrowed = false;
      sendSize();
    }, millis);
  }

  function show(word, binary) {
    const bytes = new Uint8Array(binary.length);
    for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
    unparsed.push(word);
    terminal.write(bytes, () => {
      unparsed.shift();
      if (word === "replay" || word === "gap") askForRedraw();
      if (word === "output" && isNarrowed) {
        isNarrowed = false;
        restoreSize(REDRAW_MILLIS);
      }
      send("shown", document.visibilityState);
    });
  }

  const answers = {
    // CAN ends a sequence that was cut off, and ESC c resets all but the cursor's visibility.
    reset: (text, word) => show(word, "\x18\x1bc\x1b[?25h" + atob(text)),
    gap: (text, word) => answers.reset(text, word),
    replay: (text, word) => show(word, atob(text)),
    output: (text, word) => show(word, atob(text)),
    paste,
    starting: () => showState("starting", "Starting…"),
    running() {
      showState("running", "");
      terminal.focus();
    },
    ended: text => showState("ended", text),
  };
  port.onmessage = ({ data }) => {
    const word = data.slice(0, data.indexOf(" "));
    answers[word](data.slice(word.length + 1), word);
  };

  byId("again").addEventListener("click", () => send("again"));
  document.addEventListener("visibilitychange", () => send("visibility", document.visibilityState));
  sendSize();
  send("visibility", document.visibilityState);
}

function openTerminal() {
  // xterm.js needs it, and WebView has it from version 86.
  Element.prototype.replaceChildren = Element.prototype.replaceChildren || function (...children) {
    this.textContent = "";
    this.append(...children);
  };
  const terminal = new Terminal({ fontFamily: "monospace", fontSize: 13, scrollback: 5000 });
  const fit = new FitAddon.FitAddon();
  terminal.loadAddon(fit);
  terminal.open(byId("screen"));
  // A view that is not laid out yet has no size, and the program must not be told so.
  const refit = () => byId("screen").clientHeight > 0 && fit.fit();
  refit();
  new ResizeObserver(refit).observe(byId("screen"));
  addEventListener("message", event => serve(terminal, event.ports[0]), { once: true });
  return terminal;
}

if (window.Terminal) {
  window.terminal = openTerminal();
} else {
  showState("unusable", "The terminal needs Android System WebView 80 or later. Update it, and open the app again.");
}
