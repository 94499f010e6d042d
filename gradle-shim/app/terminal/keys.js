// The row of keys that a soft keyboard lacks.
"use strict";

/** Returns a function that applies a pending Ctrl to typed text. `beforeKey` is called before each key acts. */
function addKeyRow(terminal, row, { beforeKey, paste }) {
  const FIRST_REPEAT_MILLIS = 400;
  const REPEAT_MILLIS = 50;
  const ARROWS = { up: "A", down: "B", right: "C", left: "D" };
  const control = row.querySelector("[data-key=control]");
  let repeat;

  function takeControl() {
    const wasPressed = control.getAttribute("aria-pressed") === "true";
    control.setAttribute("aria-pressed", false);
    return wasPressed;
  }

  function press(key) {
    beforeKey();
    const hasControl = takeControl();
    if (key === "control") {
      control.setAttribute("aria-pressed", !hasControl);
    } else if (key === "paste") {
      paste();
    } else if (key in ARROWS) {
      const start = hasControl ? "[1;5" : terminal.modes.applicationCursorKeysMode ? "O" : "[";
      terminal.input("\x1b" + start + ARROWS[key]);
    } else {
      terminal.input(key === "tab" ? "\t" : "\x1b");
    }
  }

  function hold(key, millis) {
    press(key);
    if (key in ARROWS) repeat = setTimeout(hold, millis, key, REPEAT_MILLIS);
  }

  for (const button of row.children) {
    button.addEventListener("pointerdown", () => {
      clearTimeout(repeat);
      button.classList.add("held");
      hold(button.dataset.key, FIRST_REPEAT_MILLIS);
    });
    for (const type of ["pointerup", "pointercancel", "pointerleave"]) {
      button.addEventListener(type, () => {
        clearTimeout(repeat);
        button.classList.remove("held");
      });
    }
  }
  // These would take the focus from the terminal, which closes the keyboard.
  for (const type of ["touchstart", "mousedown", "contextmenu"]) {
    row.addEventListener(type, event => event.preventDefault(), { passive: false });
  }

  // Longer text is a paste, or the terminal's own answer to a query.
  return text => {
    if (text.length !== 1 || !takeControl()) return text;
    if (/[ @-_a-z]/.test(text)) return String.fromCharCode(text.charCodeAt(0) & 31);
    return { "/": "\x1f", "?": "\x7f" }[text] || text;
  };
}
